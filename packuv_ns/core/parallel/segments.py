"""The three tasks of a parallel fit. They pass everything through files, so any of them can be lost and run again.

A segment is named after the keyframe that it starts from, and holds the frames after it up to and
including the next keyframe. So each of its frames is coded against one that it knows.
"""

import json
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numba
import torch

from packuv_ns.core.fit.clip import Clip
from packuv_ns.core.fit.first_frame import fit_first_frame, seed_scene
from packuv_ns.core.fit.keyframes import next_peak
from packuv_ns.core.fit.recorder import Recorder
from packuv_ns.core.fit.recovery import lit_photos
from packuv_ns.core.fit.report import FittedFrame
from packuv_ns.core.fit.scene.packing import header_of
from packuv_ns.core.fit.stages.drift import training_psnr
from packuv_ns.core.fit.tracker import Tracker
from packuv_ns.core.format.codecs import CodecName
from packuv_ns.core.format.container import Container
from packuv_ns.core.format.reader import Reader
from packuv_ns.core.format.writer import sidecar
from packuv_ns.core.parallel.blending import BLENDED_FRAMES, blend_segments
from packuv_ns.core.plan import VideoPlan
from packuv_ns.core.runtime import Runtime
from splatcore.cameras.sameness import digest
from splatcore.io.storage import load_state, save_state, write_whole
from splatcore.kernels.choice import Rasterizer, choose
from splatcore.train.targets import Target


@dataclass(frozen=True)
class Job:
    """All that a task needs to know, and where in `folder` each task's files go."""

    clip: Clip
    plan: VideoPlan
    codec: CodecName
    rasterizer: Rasterizer
    panoramic: bool
    folder: Path

    @property
    def first_part(self) -> Path:
        return self.folder / "first.mkv"

    def part(self, keyframe: int) -> Path:
        return self.folder / f"{keyframe:07d}.mkv"

    def keyframe(self, index: int) -> Path:
        return self.folder / f"{index:07d}.pt"

    def runtime(self, threads: int) -> Runtime:
        """Set this process up for a task."""
        torch.set_num_threads(threads)
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        cv2.setNumThreads(threads)
        choice = choose(self.rasterizer, self.panoramic, gpu_allowed=True)
        return Runtime(choice.ready_device(), choice.name)

    def tracker(self, index: int, runtime: Runtime) -> tuple[Tracker, float]:
        """Return a tracker at a stored keyframe, and the seconds that the keyframe took."""
        state = load_state(self.keyframe(index))
        return Tracker.restored(state, self.clip, self.plan, runtime), state["seconds"]

    def save(self, tracker: Tracker, started: float) -> None:
        save_state(self.keyframe(tracker.last.index), {**tracker.state(), "seconds": time.perf_counter() - started})

    @contextmanager
    def recording(self, path: Path, tracker: Tracker) -> Iterator[Recorder]:
        """Record a part. All have the first one's header, since each frame's checksum covers it."""
        clip = self.clip
        if path == self.first_part:
            header = header_of(tracker.scene, tracker.photos, clip)
        else:
            with closing(Container(self.first_part)) as first:
                header = first.header
        recorder = Recorder(path, header, self.codec)
        with recorder.writer:
            yield recorder
        last = recorder.reports[-1].index
        write_whole(path.with_suffix(".json"), json.dumps([last, digest(clip.photos(last))]).encode())
        recorder.publish()
        sidecar(path).unlink(missing_ok=True)

    def finished(self) -> list[Path]:
        """The segments that are done, in order."""
        return sorted(self.folder.glob("[0-9]*.mkv"))


def _run(steps: Iterator[torch.Tensor]) -> None:
    deque(steps, maxlen=0)


def fit_first(job: Job, threads: int) -> int:
    """Fit the clip's first frame, and return its number."""
    runtime, started, clip = job.runtime(threads), time.perf_counter(), job.clip
    photos = clip.photos(clip.frames.start)
    scene = seed_scene(lit_photos(clip, photos), clip.points, job.plan, runtime)
    _run(fit_first_frame(scene, photos))
    tracker = Tracker(scene, clip, photos)
    tracker.start(clip.frames.start)
    job.save(tracker, started)
    with job.recording(job.first_part, tracker) as recorder:
        recorder.add(tracker.last, time.perf_counter() - started)
    return clip.frames.start


def fit_keyframe(job: Job, threads: int, previous: int) -> int | None:
    """Fit the next keyframe straight from the previous one, and return its number, or None if the clip ends first."""
    runtime, started = job.runtime(threads), time.perf_counter()
    index = next_peak(job.clip, previous)
    if index is not None:
        tracker, _ = job.tracker(previous, runtime)
        _run(tracker.fit_distant_keyframe(index))
        job.save(tracker, started)
    return index


def fit_segment(job: Job, threads: int, start: int, end: int | None) -> None:
    """Fit the frames from the keyframe `start` to the keyframe `end`, or to the clip's end."""
    runtime, frames = job.runtime(threads), job.clip.after(start)
    tracker, _ = job.tracker(start, runtime)
    with job.recording(job.part(start), tracker) as recorder:
        with closing(Container(job.first_part)) as container:
            intra_frame = (0, Reader(container).texels(0))
        recorder.writer.continue_at(job.clip.frames.index(start) + 1, tracker.last.texels, intra_frame)
        if end is None:
            _run(tracker.follow(frames, recorder.add))
            return
        frames = frames[: frames.index(end)]
        _run(tracker.follow(frames[:-BLENDED_FRAMES], recorder.add))
        backward, seconds = job.tracker(end, runtime)
        keyframe, ahead = backward.last, list[FittedFrame]()
        _run(backward.follow(frames[-BLENDED_FRAMES:][::-1], ahead.append))

        def mix(frame: FittedFrame) -> None:
            scene, share = tracker.scene, 1 - (len(ahead) - 1) / BLENDED_FRAMES
            texels = blend_segments(frame.texels, ahead.pop().texels, share, scene.dynamic.packing, scene.capacity)
            targets = [Target.of(photo).to(scene.device) for photo in tracker.photos]
            psnr = training_psnr(scene, scene.dynamic.packing.unpack(texels, scene.device), targets)
            recorder.add(replace(frame, psnr=psnr, texels=texels))

        _run(tracker.follow(frames[-BLENDED_FRAMES:-1], mix))
        # These were not fitted from the frames that they follow, so their sources do not hold.
        for frame, took in ((ahead.pop(), None), (keyframe, seconds)):
            recorder.add(replace(frame, texels=replace(frame.texels, sources=None)), took)
