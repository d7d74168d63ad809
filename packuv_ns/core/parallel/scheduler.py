"""Running a fit's tasks on Ray: the keyframe chain in order, and each segment once both its ends are ready."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any

import ray
import torch

from packuv_ns.core.fit.recorder import Recorder
from packuv_ns.core.format.container import Container
from packuv_ns.core.parallel.cluster import Workers
from packuv_ns.core.parallel.segments import Job, fit_first, fit_keyframe, fit_segment
from splatcore.errors import InputError

RETRIES = 5  # for a task whose worker or machine dies
MEMORY_RETRIES = 2  # for one that runs out of memory, each with a worker fewer
POLL = 1.0  # seconds
CHAIN = -1  # stands for the task that fits the next keyframe


class ParallelFit:
    def __init__(self, job: Job, path: Path) -> None:
        """Takes up whatever an earlier run left in the job's folder."""
        self.job, self.path = job, path
        job.folder.mkdir(exist_ok=True)
        found = {int(file.stem) for file in job.folder.glob("[0-9]*") if file.suffix in (".pt", ".mkv")}
        self._keyframes = sorted(found) if job.first_part.exists() else []
        self._ended, self._joined = bool(self._keyframes) and job.part(self._keyframes[-1]).exists(), 0
        self.recorder: Recorder | None = None
        self._failures, self._idle = Counter[int](), 0

    def _segments(self) -> list[tuple[int, int | None]]:
        """Return the first and last keyframe of each segment whose ends are known."""
        last = self._keyframes[-1:] if self._ended and self._keyframes[-1] < self.job.clip.frames[-1] else []
        return [*pairwise(self._keyframes), *((index, None) for index in last)]

    def run(self, workers: Workers, joined: Callable[[int], object]) -> None:
        """Run tasks until the clip is fitted. `joined` is given the number of frames in the scene file whenever it
        grows.
        """
        job, running = ray.put(self.job), dict[int, Any]()

        def start(key: int, task: Callable[..., Any], threads: int, *arguments: object) -> None:
            # Allowed any retry, Ray would try a task that runs out of memory for ever. This loop tries again instead.
            remote = ray.remote(num_cpus=threads, num_gpus=workers.gpus, max_retries=0)(task)
            running[key] = remote.remote(job, threads, *arguments)

        try:
            while True:
                self._join(joined)
                waiting = [pair for pair in self._segments()[self._joined :] if not self.job.part(pair[0]).exists()]
                waiting = [pair for pair in waiting if pair[0] not in running]
                count = max(1, workers.count() - self._idle)
                # The chain comes first, but keeps only so far ahead: each keyframe takes room on the disk.
                if not self._ended and CHAIN not in running and max(len(waiting), len(running)) < count:
                    if self._keyframes:
                        start(CHAIN, fit_keyframe, workers.threads, self._keyframes[-1])
                    else:
                        start(CHAIN, fit_first, workers.first_threads)
                for pair in waiting[: max(0, count - len(running))]:
                    start(pair[0], fit_segment, workers.threads, *pair)
                if not running:
                    return self._join(joined)
                ready, _ = ray.wait(list(running.values()), timeout=POLL)
                for key in [key for key, task in running.items() if task in ready]:
                    try:
                        result = ray.get(running.pop(key))
                    except ray.exceptions.RayError as error:
                        self._allow_retry(key, error)
                        continue
                    del self._failures[key]
                    if key == CHAIN:
                        self._ended = result is None
                        self._keyframes += [] if result is None else [result]
        finally:
            for task in running.values():
                ray.cancel(task, force=True)
            if self.recorder is not None:
                self.recorder.writer.close()

    def _allow_retry(self, key: int, error: Exception) -> None:
        """Count a task's failure, and raise unless the task is to be started again."""
        cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
        memory = isinstance(cause, ray.exceptions.OutOfMemoryError | MemoryError | torch.OutOfMemoryError)
        memory |= "can't allocate memory" in str(cause)  # PyTorch has no class for it on a CPU.
        if isinstance(cause, InputError | OSError):
            raise cause from None
        if cause is not error and not memory:
            raise error
        self._failures[key] += 1
        self._idle += memory
        if (tries := self._failures[key]) <= (MEMORY_RETRIES if memory else RETRIES):
            if memory:
                print("A task ran out of memory. It is tried again, with fewer beside it.", flush=True)
            return
        kept = f"The {len(self.job.finished())} finished segments are kept, and the same command goes on from them."
        if memory:
            raise InputError(
                f"A task ran out of memory, and has failed {tries} times. Free some memory, or give fewer --workers. "
                f"{kept} If one worker is too many, fit into a new folder with a larger --downscale-factor."
            )
        raise InputError(f"A task was lost {tries} times, or Ray failed: {str(error).splitlines()[0]} {kept}")

    def _join(self, joined: Callable[[int], object]) -> None:
        job = self.job
        if not self._keyframes:
            return
        if self.recorder is None:
            with closing(Container(job.first_part)) as container:
                self.recorder = Recorder(self.path, container.header, job.codec, job.clip.sound)
            self.recorder.join(job.first_part)
            count = 0
        else:
            count = len(self.recorder.reports)
        for start, end in self._segments()[self._joined :]:
            if not job.part(start).exists():
                break
            self.recorder.join(job.part(start))
            if end is not None:  # The newest keyframe stays, for the last segment or the rest of the chain.
                job.keyframe(start).unlink(missing_ok=True)
            self._joined += 1
        if not self.recorder.published:
            self.recorder.publish()
        if len(self.recorder.reports) > count:
            joined(len(self.recorder.reports))
