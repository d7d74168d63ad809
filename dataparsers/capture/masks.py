"""Masks: `mask.png` for every view, `masks/NAME.png` for one. Black is ignored."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Bool

from dataparsers.files.paths import composed, entries, is_image, without_extension
from dataparsers.media.images import decode_image
from splatcore.cameras.photo import resize_mask


def find_masks(root: Path, names: Iterable[str]) -> dict[str, tuple[Path, ...]]:
    """The mask files that apply to each view."""
    paths = {name: root / "masks" / name for name in names}
    shared = tuple(file for file in entries(root) if file.name.lower() == "mask.png")
    files = [file for folder in {path.parent for path in paths.values()} for file in entries(folder) if is_image(file)]
    # COLMAP names a mask after the whole file name, as in photo.jpg.png.
    own = {composed(without_extension(without_extension(file))): (file,) for file in files}
    return {name: shared + own.get(composed(path), ()) for name, path in paths.items()}


def read_masks(files: Iterable[Path], width: int, height: int) -> Bool[np.ndarray, "height width"]:
    """The pixels that no mask hides, not even in part."""
    kept = np.ones((height, width), bool)
    for file in files:
        kept &= resize_mask(decode_image(file, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH) != 0, width, height)
    return kept
