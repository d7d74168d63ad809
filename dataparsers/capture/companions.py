"""Lining up a picture's companions with it: its masks, mattes and depth maps.

A companion that has an orientation of its own is upright once that is applied. One that has none is taken to be turned
as the calibration's pictures are, unless its shape shows that it is turned the other way.
"""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from dataparsers.files.paths import read_array
from dataparsers.media.header import Header, read_header
from dataparsers.media.images import same_aspect
from dataparsers.media.orientation import AS_STORED, Orientation
from dataparsers.media.source import Media
from dataparsers.media.sphere import Crop, PaddedPanorama
from splatcore.cameras.photo import resize_mask


def aligned_size(file: Path, media: Media) -> tuple[int, int]:
    """Return a companion's width and height once it is lined up with the pictures."""
    turn, size, crop = _placement(file, media)
    return crop.whole if crop else turn.size(size)


def read_aligned(read: Callable[[int, int], np.ndarray], file: Path, media: Media, size: tuple[int, int]) -> np.ndarray:
    """Return a companion at this size, lined up. `read` gives the file as stored, at a width and a height."""
    turn, _, crop = _placement(file, media)
    if crop is None:
        return turn.apply(read(*turn.size(size)))
    whole = crop.padded(turn.apply(read(*turn.size(crop.size))))
    if whole.dtype == bool:
        return resize_mask(whole, *size)
    return cv2.resize(whole, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _placement(file: Path, media: Media) -> tuple[Orientation, tuple[int, int], Crop | None]:
    """Return how to turn a companion, its stored size, and the crop if it covers only that."""
    header = _header(file)
    crop = media.crop if isinstance(media, PaddedPanorama) else None
    sizes = [crop.size, media.size] if crop else [media.size]
    if header.orientation == AS_STORED:
        turns = [AS_STORED, media.orientation if media.upright else media.orientation.inverse]
    else:
        turns = [header.orientation.then(AS_STORED if media.upright else media.orientation.inverse), AS_STORED]
    for turn in turns:
        for size in sizes:
            if same_aspect(turn.size(header.size), size):
                return turn, header.size, crop if size != media.size else None
    return turns[0], header.size, None


def _header(file: Path) -> Header:
    if file.suffix.lower() != ".npy":
        return read_header(file)
    height, width, *_ = (*read_array(file).squeeze().shape, 1, 1)
    return Header("NPY", (width, height))
