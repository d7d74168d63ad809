"""Reads masks, whose dark pixels are ignored."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Bool

from dataparsers.media.images import decode_image
from splatcore.cameras.photo import resize_mask


def read_masks(files: Iterable[Path], width: int, height: int) -> Bool[np.ndarray, "height width"]:
    """The pixels that no mask hides, not even in part."""
    kept = np.ones((height, width), bool)
    for file in files:
        levels = np.atleast_3d(decode_image(file, cv2.IMREAD_UNCHANGED))
        cut_out = levels.shape[2] in (2, 4) and levels[..., -1].min() < levels[..., -1].max() / 2
        levels = levels[..., -1] if cut_out else levels[..., :3].max(2) if levels.shape[2] > 2 else levels[..., 0]
        # Half of its own white, since a program's mask may hold only 0 and 1.
        kept &= resize_mask(levels > levels.max() / 2, width, height)
    return kept
