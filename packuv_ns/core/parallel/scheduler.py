"""Running a fit's tasks on Ray: the keyframe chain in order, and each segment once both its ends are ready."""

from collections.abc import Callable
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any

import ray

from packuv_ns.core.fit.recorder import Recorder
from packuv_ns.core.format.container import Container
from packuv_ns.core.parallel.cluster import Workers
from packuv_ns.core.parallel.segments import Job, fit_first, fit_keyframe, fit_segment
from splatcore.errors import InputError

RETRIES = 5  # for a task whose worker or machine dies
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
            remote = ray.remote(num_cpus=threads, num_gpus=workers.gpus, max_retries=RETRIES)(task)
            running[key] = remote.remote(job, threads, *arguments)

        try:
            while True:
                self._join(joined)
                waiting = [pair for pair in self._segments()[self._joined :] if not self.job.part(pair[0]).exists()]
                waiting, count = [pair for pair in waiting if pair[0] not in running], workers.count()
                # The chain comes first, but keeps only so far ahead: each keyframe takes room on the disk.
                if not self._ended and CHAIN not in running and len(waiting) < count:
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
                    result = _result(running.pop(key))
                    if key == CHAIN:
                        self._ended = result is None
                        self._keyframes += [] if result is None else [result]
        finally:
            for task in running.values():
                ray.cancel(task, force=True)
            if self.recorder is not None:
                self.recorder.writer.close()

    def _join(self, joined: Callable[[int], object]) -> None:
        job = self.job
        if not self._keyframes:
            return
        if self.recorder is None:
            with closing(Container(job.first_part)) as container:
                self.recorder = Recorder(self.path, container.header, job.codec)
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


def _result(task: Any) -> Any:
    try:
        return ray.get(task)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError | OSError):
            raise error.cause from None
        raise
    except ray.exceptions.RayError as error:
        raise InputError(f"A task was lost {RETRIES + 1} times, or Ray failed: {str(error).splitlines()[0]}") from None
