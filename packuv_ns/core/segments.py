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

from packuv_ns.core import audit
from packuv_ns.core.clip import Clip
from packuv_ns.core.first_frame import fit_first_frame, seed_scene
from packuv_ns.core.flow import estimator
from packuv_ns.core.handover import HANDOVER_FRAMES, hand_over
from packuv_ns.core.keyframes import next_peak
from packuv_ns.core.plan import Plan
from packuv_ns.core.recorder import Recorder
from packuv_ns.core.report import Fitted
from packuv_ns.core.tracker import Tracker
from packuv_ns.core.video.codecs import CodecName
from packuv_ns.core.video.container import Container
from packuv_ns.core.video.reader import Reader
from packuv_ns.core.video.writer import sidecar
from splatcore.choice import Rasterizer, choose
from splatcore.photo import digest
from splatcore.storage import load_state, save_state, write_whole
from splatcore.targets import Target


@dataclass(frozen=True)
class Job:
    clip: Clip
    plan: Plan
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

    def device(self, threads: int) -> torch.device:
        """Set this process up for a task."""
        torch.set_num_threads(threads)
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        cv2.setNumThreads(threads)
        return choose(self.rasterizer, self.panoramic, gpu_allowed=True).activate()

    def tracker(self, index: int, device: torch.device) -> tuple[Tracker, float]:
        """At a keyframe, with the seconds that the keyframe took."""
        state = load_state(self.keyframe(index))
        return Tracker.restored(state, self.clip, self.plan, estimator(self.plan, device), device), state["seconds"]

    def save(self, tracker: Tracker, started: float) -> None:
        save_state(self.keyframe(tracker.last.index), {**tracker.state(), "seconds": time.perf_counter() - started})

    @contextmanager
    def recording(self, path: Path, tracker: Tracker) -> Iterator[Recorder]:
        clip, recorder = self.clip, Recorder(path, tracker.scene.header(self.clip, tracker.photos), self.codec)
        with recorder.writer:
            yield recorder
        last = recorder.reports[-1].index
        write_whole(path.with_suffix(".json"), json.dumps([last, digest(clip.photos(last))]).encode())
        recorder.publish()
        sidecar(path).unlink(missing_ok=True)

    def finished(self) -> list[Path]:
        """The segments that are done, in order."""
        return sorted(self.folder.glob("[0-9]*.mkv"))

    def check(self) -> None:
        """Refuse what is in the folder if its first or its newest frame was fitted to other photos."""
        for part in [self.first_part, *self.finished()[-1:]] if self.first_part.exists() else ():
            self.clip.same_photos(*json.loads(part.with_suffix(".json").read_text()))


def _run(steps: Iterator[torch.Tensor]) -> None:
    deque(steps, maxlen=0)


def fit_first(job: Job, threads: int) -> int:
    device, started, clip = job.device(threads), time.perf_counter(), job.clip
    photos = clip.photos(clip.frames.start)
    scene = seed_scene(photos, clip.points, job.plan, device)
    _run(fit_first_frame(scene, photos, job.plan))
    tracker = Tracker(scene, clip, job.plan, estimator(job.plan, device), photos)
    tracker.start(clip.frames.start)
    job.save(tracker, started)
    with job.recording(job.first_part, tracker) as recorder:
        recorder.add(tracker.last, time.perf_counter() - started)
    return clip.frames.start


def fit_keyframe(job: Job, threads: int, previous: int) -> int | None:
    """The next link of the chain. None if the clip ends first."""
    device, started = job.device(threads), time.perf_counter()
    index = next_peak(job.clip, previous)
    if index is not None:
        tracker, _ = job.tracker(previous, device)
        _run(tracker.leap(index))
        job.save(tracker, started)
    return index


def fit_segment(job: Job, threads: int, start: int, end: int | None) -> None:
    """From the keyframe `start` to the keyframe `end`, or to the clip's end."""
    device, first = job.device(threads), job.clip.frames.start
    tracker, _ = job.tracker(start, device)
    with job.recording(job.part(start), tracker) as recorder:
        with closing(Container(job.first_part)) as container:
            recorder.writer.go_on(start + 1 - first, tracker.last.texels, (0, Reader(container).texels(0)))
        if end is None:
            _run(tracker.follow(range(start + 1, job.clip.frames.stop), recorder.add))
            return
        _run(tracker.follow(range(start + 1, end - HANDOVER_FRAMES), recorder.add))
        backward, seconds = job.tracker(end, device)
        keyframe, ahead = backward.last, list[Fitted]()
        _run(backward.follow(range(end - 1, end - HANDOVER_FRAMES - 1, -1), ahead.append))

        def mix(frame: Fitted) -> None:
            scene, share = tracker.scene, 1 - (len(ahead) - 1) / HANDOVER_FRAMES
            texels = hand_over(frame.texels, ahead.pop().texels, share, scene.cloud.packing, scene.capacity)
            targets = [Target.of(photo).to(device) for photo in tracker.photos]
            psnr = audit.training_psnr(scene, scene.cloud.packing.unpack(texels, device), targets)
            recorder.add(replace(frame, psnr=psnr, texels=texels))

        _run(tracker.follow(range(end - HANDOVER_FRAMES, end - 1), mix))
        recorder.add(ahead.pop())
        recorder.add(keyframe, seconds)
