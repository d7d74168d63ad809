"""What every reader returns: posed views whose pictures load on demand."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from jaxtyping import Bool

from dataparsers.formats.depths import Depths
from dataparsers.formats.distortion import Distortion
from dataparsers.formats.masks import read_masks
from dataparsers.formats.media import Media
from splatcore.camera import Camera
from splatcore.photo import Photo, Points

Split = Literal["train", "test"]


@dataclass(frozen=True, eq=False)
class View:
    """One fixed camera and its frames. It can be copied, pickled, and read from several threads."""

    name: str
    """Unique in its capture, and safe as a relative path."""
    camera: Camera
    """In the capture's own world, at the size of the pictures that `photo` gives."""
    media: Media
    split: Split = "train"
    distortion: Distortion | None = None
    mask_files: tuple[Path, ...] = ()
    depths: Depths | None = None

    def photo(self, frame: int = 0) -> Photo:
        if not 0 <= frame < self.media.frame_count:
            raise IndexError(f"{self.name} has no frame {frame}: it has {self.media.frame_count}")
        lens = self.camera.lens
        pixels = self.media.read(frame)
        if pixels.shape[:2] != (lens.height, lens.width):
            pixels = cv2.resize(pixels, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
        depth = self.depths.read(frame, lens.width, lens.height) if self.depths else None
        if self.distortion:
            pixels = self.distortion.undistort(pixels, lens)
            depth = None if depth is None else self.distortion.undistort_depth(depth, lens)
        return Photo(self.camera, np.ascontiguousarray(pixels), self.mask, depth)

    def frame_name(self, frame: int) -> str:
        """The source image's stem, or for video the index in six digits."""
        return self.media.frame_name(frame)

    @cached_property
    def mask(self) -> Bool[np.ndarray, "height width"] | None:
        """The pixels that count in every frame, or None if all do."""
        lens = self.camera.lens
        mask = read_masks(self.mask_files, lens.width, lens.height)
        if self.distortion:
            mask = self.distortion.undistort_mask(mask, lens)
        return None if mask.all() else mask


@dataclass(frozen=True, eq=False)
class Capture:
    """Stills or synchronized video from posed cameras, and perhaps points."""

    root: Path
    layout: str
    views: tuple[View, ...]
    """In natural order of their names."""
    frame_count: int
    """How many frames every view has: 1 for stills."""
    fps: float
    points: Points | None
