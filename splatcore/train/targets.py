"""The photos as training targets: on the device, from coarse to fine, and with a weight for each pixel."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

import torch
from jaxtyping import Bool, Float, UInt8
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Photo
from splatcore.kernels.constants import FAINT
from splatcore.process.threads import ahead
from splatcore.render.picture import Picture
from splatcore.render.projection import Splats
from splatcore.render.rasterizer import rasterize
from splatcore.render.subsampling import MIN_SIDE, Subsampling
from splatcore.train.loss import photometric_loss
from splatcore.train.options import PhotometricWeights
from splatcore.train.schedule import shuffled

Stages = Sequence[tuple[float, float]]
STAGES = ((0.25, 4.0), (0.6, 2.0))  # until this share of the steps, shrink photos by this factor
ALPHA_WEIGHT, OPAQUE_WEIGHT = 0.5, 0.2
RESIDENT_BYTES = 2**30  # More than this stays in host memory, and each photo is sent a step early.


@lru_cache(maxsize=512)
def _row_weights(lens: Lens, device: torch.device) -> Float[Tensor, "height 1"]:
    return lens.area_weights()[:, :1].contiguous().to(device, non_blocking=True)


@dataclass(frozen=True)
class Target:
    """A photo, or a part of one, that a step compares its render with."""

    camera: Camera
    pixels: UInt8[Tensor, "height width 3"]
    mask: Bool[Tensor, "height width"] | None
    depth: Float[Tensor, "height width"] | None = None
    stride: int = 1
    phase: int = 0
    """With a stride above 1, the pixels are those of a `Subsampling` of the camera's picture."""
    alpha: UInt8[Tensor, "height width"] | None = None
    absent: bool = False
    """Whether the whole photo is masked."""
    loose: bool = False
    """Whether `alpha` is only the most that it can be."""

    @staticmethod
    def of(photo: Photo) -> Target:
        parts = photo.mask, photo.depth, photo.alpha
        mask, depth, alpha = (None if part is None else torch.as_tensor(part) for part in parts)
        pixels = torch.as_tensor(photo.pixels)
        return Target(photo.camera, pixels, mask, depth, alpha=alpha, absent=photo.absent, loose=photo.loose)

    def _mapped(self, change: Callable[[Tensor], Tensor]) -> Target:
        mask, depth, alpha = (None if part is None else change(part) for part in (self.mask, self.depth, self.alpha))
        return replace(self, pixels=change(self.pixels), mask=mask, depth=depth, alpha=alpha)

    def to(self, device: torch.device) -> Target:
        return self._mapped(lambda part: part.to(device, non_blocking=True))

    @property
    def subsampling(self) -> Subsampling:
        return Subsampling(self.camera.lens, self.stride, self.phase)

    def subsampled(self, subsampling: Subsampling) -> Target:
        """Return a target that holds only these pixels."""
        return replace(self._mapped(subsampling.pixels), stride=subsampling.stride, phase=subsampling.phase)

    def cut(self, rows: slice, columns: slice) -> Target:
        """Return a window of the photo, with a lens to match. A panorama must keep all its columns."""
        window, lens = self._mapped(lambda part: part[rows, columns].contiguous()), self.camera.lens
        height, width, _ = window.pixels.shape
        lens = replace(lens, width=width, height=height, cx=lens.cx - columns.start, cy=lens.cy - rows.start)
        return replace(window, camera=replace(self.camera, lens=lens))

    def rgb(self) -> Float[Tensor, "3 height width"]:
        return self.pixels.permute(2, 0, 1) / 255

    def weights(self) -> Float[Tensor, "height width"]:
        """Return each pixel's weight: cos(latitude) for a panorama, 1 for a pinhole, and 0 behind the mask."""
        weights = _row_weights(self.subsampling.lens, self.pixels.device).expand(self.pixels.shape[:2])
        return weights if self.mask is None else weights * self.mask

    def draw(self, splats: Splats) -> Picture:
        """Blend splats that were projected for the whole camera, at the pixels that this target holds."""
        return rasterize(self.subsampling.splats(splats), self.subsampling.lens, faint=FAINT)

    def error(self, rgb: Float[Tensor, "3 height width"], alpha: Tensor) -> Float[Tensor, "height width"]:
        """Return each pixel's greatest absolute error in any channel, alpha among them if the photo has it."""
        error = (rgb - self.rgb()).abs_().amax(0)
        return error if self.alpha is None else torch.maximum(error, self._alpha_error(alpha))

    def _alpha_error(self, alpha: Float[Tensor, "height width"]) -> Float[Tensor, "height width"]:
        assert self.alpha is not None
        excess = alpha - self.alpha / 255
        return excess.clamp(min=0) if self.loose else excess.abs()

    def loss(
        self,
        rgb: Float[Tensor, "3 height width"],
        ssim_weight: float = PhotometricWeights.ssim_weight,
        by_area: bool = True,
        alpha: Float[Tensor, "height width"] | None = None,
    ) -> Float[Tensor, ""]:
        """Return the photometric loss. Without `by_area`, every pixel outside the mask counts alike.

        On black, colour alone cannot tell a dark subject from a hole in it, nor empty space from dark fog. So if the
        render's `alpha` is given, its mean absolute error is added: from the photo's alpha times ALPHA_WEIGHT or, where
        there is none, from opaque times OPAQUE_WEIGHT.
        """
        weights = self.weights() if by_area else self.weights() > 0
        loss = photometric_loss(rgb, self.pixels, weights, self.camera.lens.panoramic, ssim_weight)
        if alpha is None:
            return loss
        if self.alpha is None:
            return loss + OPAQUE_WEIGHT * ((1 - alpha) * weights).mean()
        return loss + ALPHA_WEIGHT * (self._alpha_error(alpha) * weights).mean()


def schedule_targets(
    photos: Sequence[Photo], steps: int, seed: int, device: torch.device, start: int = 0, stages: Stages = STAGES
) -> Iterator[tuple[int, Target]]:
    """Yield each step's photo and its number, from step `start` on. The next is sent to the device a step early."""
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
