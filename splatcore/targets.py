"""Photos as the loss sees them: from coarse to fine, each pixel with its weight."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from jaxtyping import Float
from torch import Tensor

from splatcore.camera import Lens
from splatcore.loss import photometric_loss
from splatcore.photo import Photo

STAGES = ((0.25, 4.0), (0.6, 2.0))  # until this share of the steps, shrink photos by this factor
MIN_SIDE = 90  # pixels; photos are not shrunk below this


@lru_cache(maxsize=4)
def _area_weights(lens: Lens) -> Float[np.ndarray, "height width"]:
    return lens.area_weights().contiguous().numpy()


def pixel_weights(photo: Photo) -> Float[np.ndarray, "height width"]:
    """M = cos(latitude) for a panorama, 1 for a pinhole, and 0 behind the mask."""
    lens = photo.camera.lens
    weights = _area_weights(lens) if lens.panoramic else np.ones((lens.height, lens.width), np.float32)
    return weights if photo.mask is None else weights * photo.mask


def photo_loss(rgb: Float[Tensor, "3 height width"], photo: Photo) -> Float[Tensor, ""]:
    return photometric_loss(rgb, photo.pixels, pixel_weights(photo), wrap=photo.camera.lens.panoramic)


@dataclass
class Targets:
    photos: Sequence[Photo]

    def __post_init__(self) -> None:
        self._factor = 1.0
        self._shrunk: dict[int, Photo] = {}

    def at(self, index: int, progress: float) -> Photo:
        factor = next((factor for until, factor in STAGES if progress < until), 1.0)
        if factor != self._factor:
            self._factor, self._shrunk = factor, {}
        if index not in self._shrunk:
            photo = self.photos[index]
            self._shrunk[index] = photo.shrunk(min(factor, min(photo.pixels.shape[:2]) / MIN_SIDE))
        return self._shrunk[index]
