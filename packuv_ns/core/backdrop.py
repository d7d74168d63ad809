"""What stays fixed for one camera while a later frame is fitted, so that a step costs only what changed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from jaxtyping import Bool

from splatcore.constants import TILE
from splatcore.photo import Photo
from splatcore.projection import Splats

MARGIN = 4  # pixels that Gaussians may spread beyond the active ones


@dataclass(frozen=True)
class Backdrop:
    region: Bool[np.ndarray, "down across"]
    """The tiles that are refitted."""
    photo: Photo
    """Masked to the region."""
    splats: Splats
    """The frozen splats that reach into the region."""

    @staticmethod
    def of(frozen: Splats, photo: Photo, active: Bool[np.ndarray, "height width"]) -> Backdrop:
        height, width = active.shape
        grown = cv2.dilate(active.astype(np.uint8), np.ones((2 * MARGIN + 1,) * 2, np.uint8))
        region = np.maximum.reduceat(np.maximum.reduceat(grown, range(0, height, TILE)), range(0, width, TILE), 1) > 0
        mask = region.repeat(TILE, 0).repeat(TILE, 1)[:height, :width]

        # Two copies side by side, since a panorama's rectangles wrap.
        totals = torch.from_numpy(cv2.integral(np.tile(region, 2).astype(np.uint8)))
        left, columns, top, rows = frozen.tiles.long().T
        right, bottom = left + columns, top + rows
        touched = totals[bottom, right] - totals[top, right] - totals[bottom, left] + totals[top, left]
        masked = replace(photo, mask=mask if photo.mask is None else mask & photo.mask)
        return Backdrop(region, masked, frozen[touched.nonzero()[:, 0]])
