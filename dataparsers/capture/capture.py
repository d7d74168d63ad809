"""What every reader returns: posed views whose pictures load on demand."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from jaxtyping import Bool, UInt8

from dataparsers.capture.depths import Depths
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.masks import read_masks
from dataparsers.media.source import Media
from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import Photo, Points, size_within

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
    offset: float = 0.0
    """Seconds by which this camera started filming early."""
    first: float = 0.0
    step: float = 1.0
    """The capture's frame n lies at `first + n · step` among the media's own frames."""

    def photo(self, frame: int = 0) -> Photo:
        """Decode one frame: undistorted, at the camera's size, and with its mask and any depth map."""
        lens, position = self.camera.lens, self._position(frame)
        pixels = self.media.read(position)
        if pixels.shape[:2] != (lens.height, lens.width):
            pixels = cv2.resize(pixels, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
        depth = self.depths.read(round(position), lens.width, lens.height) if self.depths else None
        if self.distortion and depth is not None:
            depth = self.distortion.undistort_depth(depth, lens)
        return Photo(self.camera, self._undistorted(pixels), self.mask, depth)

    def within(self, pixels: int) -> View:
        """The view at no more than about this many pixels."""
        return replace(self, camera=self.camera.resized(*size_within(self.media.size, pixels)))

    def preview(self, frame: int) -> UInt8[np.ndarray, "height width 3"]:
        """The pixels of `photo`, quickly rather than exactly."""
        lens = self.camera.lens
        return self._undistorted(self.media.preview(self._position(frame), (lens.width, lens.height)))

    def frame_name(self, frame: int) -> str:
        """The source image's stem, or for video the source frame's number in six digits."""
        return self.media.frame_name(round(self._position(frame)))

    def _position(self, frame: int) -> float:
        position = self.first + frame * self.step
        if frame < 0 or round(position) >= self.media.frame_count:
            raise IndexError(f"{self.name} has no frame {frame}")
        return position

    def _undistorted(self, pixels: UInt8[np.ndarray, "height width 3"]) -> UInt8[np.ndarray, "height width 3"]:
        return np.ascontiguousarray(self._undistort(pixels) if self._undistort else pixels)

    @cached_property
    def _undistort(self) -> Callable[[np.ndarray], np.ndarray] | None:
        return self.distortion.remover(self.camera.lens) if self.distortion else None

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
    notes: tuple[str, ...] = ()
    """What was left out, assumed or chosen in reading it, a sentence each."""
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Where the origin of these cameras and points lies in the files' own coordinates. It is zero unless those are too
    large for single precision, as on a map grid."""
