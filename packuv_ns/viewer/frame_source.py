"""The frames that can be shown: those of a file, or of a fit that is still going on."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from jaxtyping import Bool

from packuv_ns.core.fit.recorder import read_log
from packuv_ns.core.fit.report import FrameReport
from packuv_ns.core.format.container import Container
from packuv_ns.core.format.reader import Reader
from packuv_ns.core.format.texels import Texels
from packuv_ns.core.scene_file import SceneFile
from packuv_ns.core.time.passage import Passage
from packuv_ns.core.time.tracks import Tracks, find_tracks
from packuv_ns.core.uv.atlas import Packing
from packuv_ns.core.uv.max_k import NO_SLOT
from splatcore.errors import InputError
from splatcore.render.gaussians import Gaussians

if TYPE_CHECKING:
    from packuv_ns.core.fit.sequence import SequenceFit

TRAILS, TRAIL_FRAMES = 300, 12


@dataclass(frozen=True)
class ShownFrame:
    """One frame as the panels need it: its texels, its Gaussians, and which of them are dynamic."""

    packing: Packing
    texels: Texels
    device: torch.device | str
    dynamic: Callable[[], Bool[np.ndarray, "n"]]
    trails: Callable[[], Tracks | None] = lambda: None
    """The paths that led up to it."""

    @cached_property
    def gaussians(self) -> Gaussians:
        return self.packing.unpack(self.texels, self.device)


class FrameSource(ABC):
    """The frames that a viewer can show, by the capture's numbers."""

    live = False
    reports: list[FrameReport]

    def __init__(self, packing: Packing, fps: float, frames: range, device: torch.device | str) -> None:
        self.packing, self.fps, self.frames, self.device = packing, fps, frames, device
        self._lock = threading.RLock()
        self._recent: dict[int, ShownFrame] = {}
        self._passage: tuple[int, Passage] | None = None

    @property
    def ready(self) -> range:
        return self.frames

    @abstractmethod
    def _texels(self, frame: int) -> Texels: ...

    def shown(self, frame: int) -> ShownFrame:
        """Return a frame. The last few are kept, since a step back in a video costs a seek."""
        with self._lock:
            if frame not in self._recent:
                texels = self._texels(frame)
                changed, trails = partial(self._changed, frame, texels), cache(partial(self._trails, frame))
                found = ShownFrame(self.packing, texels, self.device, changed, trails)
                self._recent = dict([*self._recent.items(), (frame, found)][-3:])
            return self._recent[frame]

    def before(self, time: float) -> int:
        """Return the last frame at or before a time, which is a frame's number or lies between two."""
        return self.frames[int((time - self.frames[0]) // self.frames.step)]

    def at(self, time: float) -> Gaussians:
        frame = self.before(time)
        if frame == time:
            return self.shown(frame).gaussians
        with self._lock:
            if self._passage is None or self._passage[0] != frame:
                ends = [self.shown(each).texels for each in (frame, frame + self.frames.step)]
                self._passage = frame, Passage(self.packing, ends[0], ends[1], self.device)
            return self._passage[1].at((time - frame) / self.frames.step)

    def _trails(self, frame: int) -> Tracks:
        frames = self.frames[: self.frames.index(frame) + 1][-TRAIL_FRAMES:]
        with self._lock:
            return find_tracks(self.packing, cache(self._texels), frames, TRAILS)

    def _changed(self, frame: int, texels: Texels) -> Bool[np.ndarray, "n"]:
        """A file holds no labels, but only a dynamic Gaussian changes its bytes."""
        changed = np.full(len(texels), frame > self.frames[0])
        if frame > self.frames[0]:
            before = self.shown(frame - self.frames.step).texels
            mine, theirs = texels.continued(before)
            changed[mine] = (self.packing.codes(texels)[mine] != self.packing.codes(before)[theirs]).any(1)
        return changed


class FileFrames(FrameSource):
    def __init__(self, file: SceneFile) -> None:
        frames = range(file.first_frame, file.first_frame + file.frame_step * len(file), file.frame_step)
        super().__init__(file.packing, file.fps * file.frame_step, frames, file.device)
        self._file = file

    @cached_property
    def reports(self) -> list[FrameReport]:  # type: ignore[override]
        """The fit's log, which is empty for a file that has none beside it."""
        try:
            return read_log(Path(self._file.path), len(self.frames))
        except InputError:
            return []

    def _texels(self, frame: int) -> Texels:
        return self._file.texels(self.frames.index(frame))


class LiveFrames(FrameSource):
    """The frames of a fit that is going on. Use it only between the fit's steps."""

    live = True

    def __init__(self, fit: SequenceFit, path: Path) -> None:
        super().__init__(fit.scene.dynamic.packing, fit.clip.fps, fit.clip.frames, fit.scene.device)
        self._fit, self._path, self.reports = fit, path, fit.reports

    @property
    def ready(self) -> range:
        return self.frames[: len(self.reports)]

    @cached_property
    def _reader(self) -> Reader:
        return Reader(Container(self._path, length=0))

    def _texels(self, frame: int) -> Texels:
        tracker = self._fit.tracker
        if tracker is not None and frame == tracker.last.index:  # It reaches the disk with the next.
            return tracker.last.texels
        return self._reader.texels(self.frames.index(frame))

    def in_hand(self) -> ShownFrame:
        """The frame that is being fitted, with its true labels."""
        scene = self._fit.scene
        codes, slots = (torch.cat([scene.frozen[name], scene.dynamic.table[name]]).cpu() for name in ("codes", "slot"))
        order = slots.argsort()[int((slots == NO_SLOT).sum()) :].numpy()
        texels = self.packing.texels(codes.numpy()[order].astype(np.uint16), slots.int().numpy()[order])
        # Between frames nothing is frozen, and nothing is being fitted either.
        tracker = self._fit.tracker
        resting = tracker is not None and not len(scene.frozen) and self._fit.plan.labels != "none"
        dynamic = (order >= len(scene.frozen)) & (not resting)
        return ShownFrame(self.packing, texels, self.device, lambda: dynamic)
