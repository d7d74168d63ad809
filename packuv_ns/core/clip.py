"""A clip's frames as fitting wants them: on the device, with their motion."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch

from packuv_ns.core.flow import Motion, MotionDetector
from splatcore.photo import Photo, Points
from splatcore.schedule import one_ahead
from splatcore.targets import Target

Frame = tuple[list[Target], list[Motion]]


@dataclass(frozen=True)
class Clip:
    photos: Callable[[int], Sequence[Photo]]
    """The training photos of a frame. Frames are asked for once each, in order."""
    frames: range
    fps: float
    points: Points | None

    def later_frames(self, first: Sequence[Photo], device: torch.device) -> Iterator[Frame]:
        """While a GPU fits one frame, a thread prepares the next. A CPU has no cores to spare for that."""
        detectors = [MotionDetector(photo, device) for photo in first]

        def prepare(index: int) -> Frame:
            photos = self.photos(index)
            motions = [detector.advance(photo) for detector, photo in zip(detectors, photos, strict=True)]
            return [Target.of(photo).to(device) for photo in photos], motions

        return (map if device.type == "cpu" else _map_in_background)(prepare, self.frames[1:])


def _map_in_background(prepare: Callable[[int], Frame], indices: range) -> Iterator[Frame]:
    with ThreadPoolExecutor(1) as pool:
        for future in one_ahead(pool.submit(prepare, index) for index in indices):
            yield future.result()
