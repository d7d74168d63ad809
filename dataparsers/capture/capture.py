"""What every reader returns: posed views whose pictures load on demand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from jaxtyping import Bool, Float32, UInt8

from dataparsers.capture.absence import PARTS, is_blacked_out, tell
from dataparsers.capture.companions import aligned_size, read_aligned
from dataparsers.capture.depths import Depths
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.masks import read_masks
from dataparsers.media.images import check_aspect
from dataparsers.media.pixels import OPAQUE, AbsentPicture, Pixels, on_black, resized
from dataparsers.media.source import Media
from dataparsers.media.sphere import PaddedPanorama
from dataparsers.media.stills import read_matte
from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import SOLID, Photo, Points, size_within
from splatcore.errors import InputError

Split = Literal["train", "test"]
WITNESSES = 4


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
    frame_masks: Mapping[int, Path] = field(default_factory=dict)
    """Masks that hold for one frame each, by the media's own frame number, on top of `mask_files`."""
    mattes: Mapping[int, Path] = field(default_factory=dict)
    """Each frame's alpha, by the same numbers: a grey picture, or a picture's alpha channel. If there are any, a frame
    that has none is left out."""
    witnesses: tuple[View, ...] = field(default=(), repr=False)
    """Some other cameras, which tell whether a black picture is a fault or a dark scene."""

    def photo(self, frame: int = 0) -> Photo:
        """Decode one frame: undistorted, at the camera's size, and with its mask and any depth map and alpha.

        A picture that is missing, damaged or blacked out gives an absent photo, and is named to the user once.
        """
        number = round(self._position(frame))
        try:
            pixels = self._undistorted(resized(self.picture(frame), self._size))
        except AbsentPicture as absence:
            tell(absence)
            return Photo.blank(self.camera)
        mask = self._mask(*self.mask_files, self.frame_masks[number]) if number in self.frame_masks else self.mask
        alpha, depth = np.ascontiguousarray(pixels[..., 3]) if pixels.shape[2] == 4 else None, self._depth(number)
        if alpha is not None and depth is not None:
            depth = depth * (alpha >= SOLID)
        return Photo(self.camera, on_black(pixels), mask, depth, alpha)

    def picture(self, frame: int) -> Pixels:
        """Return a frame as its media has it, with its matte. Raises AbsentPicture if the fit must do without it."""
        position = self._position(frame)
        pixels = self.media.read(position)
        if self.mattes:
            pixels = self._matted(pixels, round(position))
        if is_blacked_out(pixels, self._witnessed(frame)):
            which = "the picture is" if self.media.frame_count == 1 else "some frames are"
            raise AbsentPicture(f"{self.name}: {which} black, though other cameras see light")
        return pixels

    def within(self, pixels: int) -> View:
        """The view at no more than about this many pixels."""
        return replace(self, camera=self.camera.resized(*size_within(self.media.size, pixels)))

    def preview(self, frame: int) -> UInt8[np.ndarray, "height width 3"]:
        """The pixels of `photo` without any matte, quickly rather than exactly."""
        return self._undistorted(self.media.preview(self._position(frame), self._size))

    def frame_name(self, frame: int) -> str:
        """The source image's stem, or for video the source frame's number in six digits."""
        return self.media.frame_name(round(self._position(frame)))

    def _position(self, frame: int) -> float:
        position = self.first + frame * self.step
        if frame < 0 or round(position) >= self.media.frame_count:
            raise IndexError(f"{self.name} has no frame {frame}")
        return position

    @property
    def _size(self) -> tuple[int, int]:
        return self.camera.lens.width, self.camera.lens.height

    def _witnessed(self, frame: int) -> Iterator[Pixels]:
        for other in self.witnesses:
            with suppress(InputError, IndexError):
                yield other.media.preview(other._position(frame), (PARTS, PARTS))

    def _matted(self, pixels: Pixels, number: int) -> Pixels:
        if (file := self.mattes.get(number)) is None:
            raise AbsentPicture(f"{self.name}: frame {number} has no matte", f"{self.name}: some frames have no matte")
        check_aspect(file, aligned_size(file, self.media), self.media.size, f"the pictures of {self.name}")
        matte = read_aligned(lambda *size: resized(read_matte(file), size), file, self.media, pixels.shape[1::-1])
        if matte.min() >= OPAQUE:
            return pixels
        rgba = pixels if pixels.shape[2] == 4 else cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
        return cv2.multiply(rgba, cv2.merge([matte] * 4), scale=1 / 255)

    def _depth(self, number: int) -> Float32[np.ndarray, "height width"] | None:
        if self.depths is None or number not in self.depths.files:
            return None
        read: Callable[..., Any] = partial(self.depths.read, number)
        depth = read_aligned(read, self.depths.files[number], self.media, self._size)
        return self.distortion.undistort_depth(depth, self.camera.lens) if self.distortion else depth

    def _undistorted(self, pixels: Pixels) -> Pixels:
        return np.ascontiguousarray(self._undistort(pixels) if self._undistort else pixels)

    @cached_property
    def _undistort(self) -> Callable[[np.ndarray], np.ndarray] | None:
        return self.distortion.remover(self.camera.lens) if self.distortion else None

    @cached_property
    def mask(self) -> Bool[np.ndarray, "height width"] | None:
        """The pixels that count in every frame, or None if all do."""
        return self._mask(*self.mask_files)

    def _mask(self, *files: Path) -> Bool[np.ndarray, "height width"] | None:
        lens, media = self.camera.lens, self.media
        mask = media.crop.mask(*self._size) if isinstance(media, PaddedPanorama) else np.ones(self._size[::-1], bool)
        for file in files:
            mask &= read_aligned(partial(read_masks, [file]), file, media, self._size)
        if self.distortion:
            mask = self.distortion.undistort_mask(mask, lens)
        return None if mask.all() else mask


def with_witnesses(views: Sequence[View]) -> list[View]:
    """Give each view a few others, from all over the capture. They must all be on one clock already."""
    chosen = [views[index] for index in np.unique(np.linspace(0, len(views) - 1, WITNESSES + 1).round()).astype(int)]
    return [replace(view, witnesses=tuple(other for other in chosen if other is not view)) for view in views]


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
