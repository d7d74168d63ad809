"""A clip's frames as fitting wants them: a few at a time, with their motion."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from packuv_ns.core.motion import Motion, MotionDetector
from splatcore.photo import Photo, Points, require_same
from splatcore.schedule import one_ahead

Result = TypeVar("Result")


@dataclass(frozen=True)
class Frame:
    index: int
    photos: Sequence[Photo]
    motions: Sequence[Motion]


@dataclass(frozen=True)
class Clip:
    cameras: Sequence[Callable[[int], Photo]]
    """Each training camera's photo of a frame. Only the first camera is ever asked out of order."""
    frames: range
    fps: float
    points: Points | None

    def photos(self, index: int) -> list[Photo]:
        return _for_each_camera(lambda camera: camera(index), self.cameras)

    def same_photos(self, index: int, expected: str) -> list[Photo]:
        """A frame's photos, which must have this digest."""
        photos = self.photos(index)
        require_same(photos, expected)
        return photos

    def following(
        self, detectors: Sequence[MotionDetector], indices: Sequence[int], device: torch.device
    ) -> Iterator[Frame]:
        """While a GPU fits one frame, threads prepare the next. A CPU has no cores to spare for that."""

        def prepare(index: int) -> Frame:
            photos = self.photos(index)
            return Frame(index, photos, _for_each_camera(MotionDetector.advance, detectors, photos))

        return (map if device.type == "cpu" else _map_in_background)(prepare, indices)


def _for_each_camera(work: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
    if torch.get_num_threads() == 1:
        return list(map(work, *columns))
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, *columns))


def _map_in_background(prepare: Callable[[int], Frame], indices: Sequence[int]) -> Iterator[Frame]:
    with ThreadPoolExecutor(1) as pool:
        for future in one_ahead(pool.submit(prepare, index) for index in indices):
            yield future.result()
