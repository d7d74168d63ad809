"""Photos as the loss sees them: on the device, from coarse to fine, each pixel with its weight."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

import torch
from jaxtyping import Bool, Float, UInt8
from torch import Tensor

from splatcore.camera import Camera, Lens
from splatcore.lattice import MIN_SIDE, Lattice
from splatcore.loss import photometric_loss
from splatcore.photo import Photo
from splatcore.schedule import shuffled
from splatcore.threads import ahead

Stages = Sequence[tuple[float, float]]
STAGES = ((0.25, 4.0), (0.6, 2.0))  # until this share of the steps, shrink photos by this factor
RESIDENT_BYTES = 2**30  # More than this stays in host memory, and each photo is sent a step early.


@lru_cache(maxsize=512)
def _row_weights(lens: Lens, device: torch.device) -> Float[Tensor, "height 1"]:
    return lens.area_weights()[:, :1].contiguous().to(device, non_blocking=True)


@dataclass(frozen=True)
class Target:
    camera: Camera
    pixels: UInt8[Tensor, "height width 3"]
    mask: Bool[Tensor, "height width"] | None
    depth: Float[Tensor, "height width"] | None = None
    stride: int = 1
    turn: int = 0
    """It may hold only a `lattice` of the camera's picture."""

    @staticmethod
    def of(photo: Photo) -> Target:
        mask, depth = (None if part is None else torch.as_tensor(part) for part in (photo.mask, photo.depth))
        return Target(photo.camera, torch.as_tensor(photo.pixels), mask, depth)

    def to(self, device: torch.device) -> Target:
        mask, depth = (None if part is None else part.to(device, non_blocking=True) for part in (self.mask, self.depth))
        return replace(self, pixels=self.pixels.to(device, non_blocking=True), mask=mask, depth=depth)

    @property
    def lattice(self) -> Lattice:
        return Lattice(self.camera.lens, self.stride, self.turn)

    def thinned(self, lattice: Lattice) -> Target:
        mask, depth = (None if part is None else lattice.pixels(part) for part in (self.mask, self.depth))
        return Target(self.camera, lattice.pixels(self.pixels), mask, depth, lattice.stride, lattice.turn)

    def cut(self, rows: slice, columns: slice) -> Target:
        """A window, as a photo in its own right. A panorama must keep all its columns."""
        pixels, lens = self.pixels[rows, columns].contiguous(), self.camera.lens
        height, width, _ = pixels.shape
        lens = replace(lens, width=width, height=height, cx=lens.cx - columns.start, cy=lens.cy - rows.start)
        mask, depth = (None if part is None else part[rows, columns].contiguous() for part in (self.mask, self.depth))
        return Target(replace(self.camera, lens=lens), pixels, mask, depth)

    def rgb(self) -> Float[Tensor, "3 height width"]:
        return self.pixels.permute(2, 0, 1) / 255

    def weights(self) -> Float[Tensor, "height width"]:
        """M = cos(latitude) for a panorama, 1 for a pinhole, and 0 behind the mask."""
        weights = _row_weights(self.lattice.lens, self.pixels.device).expand(self.pixels.shape[:2])
        return weights if self.mask is None else weights * self.mask

    def loss(self, rgb: Float[Tensor, "3 height width"], by_area: bool = True) -> Float[Tensor, ""]:
        weights = self.weights() if by_area else self.weights() > 0
        return photometric_loss(rgb, self.pixels, weights, wrap=self.camera.lens.panoramic)


def schedule_targets(
    photos: Sequence[Photo], steps: int, seed: int, device: torch.device, start: int = 0, stages: Stages = STAGES
) -> Iterator[tuple[int, Target]]:
    """Each step's photo and its number, from step `start` on. The next is already on its way to the device."""
    return ahead(_targets(photos, range(start, steps), seed, device, stages))


def _shrunk(photo: Photo, factor: float) -> Photo:
    height, width, _ = photo.pixels.shape
    return photo.within(height * width / min(factor, min(height, width) / MIN_SIDE) ** 2)


def _targets(
    photos: Sequence[Photo], steps: range, seed: int, device: torch.device, stages: Stages
) -> Iterator[tuple[int, Target]]:
    def factor(step: int) -> float:
        return next((factor for until, factor in stages if step < until * steps.stop), 1.0)

    for shrink, stage in groupby(steps, factor):
        targets = [Target.of(_shrunk(photo, shrink)) for photo in photos]
        if sum(target.pixels.numel() for target in targets) <= RESIDENT_BYTES:
            targets = [target.to(device) for target in targets]
        for step in stage:
            index = shuffled(step, len(photos), seed)
            yield index, targets[index].to(device)
