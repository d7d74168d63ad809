"""A capture that a program holds as arrays and cameras.

A fit writes it into the run as an ordinary capture, without loss. So it is checked and read as any other is, and the
run can be scored and resumed after the program has ended.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dataparsers.formats.transforms import EXACT_TRANSLATION
from dataparsers.formats.transforms_clips import Entry
from dataparsers.formats.transforms_writer import entry_of, write_calibration
from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import Points
from splatcore.errors import InputError
from splatcore.io.output import staged
from splatcore.process.threads import in_parallel


@dataclass(frozen=True, eq=False)
class ArrayCapture:
    """Cameras, and their pictures as 8-bit RGB arrays."""

    cameras: Sequence[Camera]
    pictures: Sequence[Any] | np.ndarray
    """For each camera, one picture of height × width × 3, or a sequence of them. Each frame is asked for only once."""
    fps: float = 30.0
    points: Points | None = None
    masks: Sequence[ArrayLike | None] | None = None
    """For each camera, height × width. Pixels that are False or 0 are ignored."""
    test: Collection[int] = ()
    """The numbers of the cameras to hold out. With none, the `hold_out` option decides."""

    def write(self, folder: Path) -> Path:
        """Write the capture into a new folder, in nerfstudio's layout, and return the folder."""
        count = len(self.cameras)
        if not count or len(self.pictures) != count or (self.masks is not None and len(self.masks) != count):
            raise InputError(f"There are {count} cameras, so pictures and any masks need one item for each.")
        if not set(self.test) < set(range(count)):
            raise InputError(f"test must list some of the cameras 0 to {count - 1}, and not all.")
        if not 0 < self.fps < math.inf:
            raise InputError(f"fps must be a positive number, not {self.fps}.")
        with staged(folder.parent) as staging:
            (root := staging / folder.name).mkdir()
            write_calibration(root, in_parallel(lambda index: self._write_view(root, index), range(count)), self.points)
            if len(self.test):
                (root / "test.txt").write_text("".join(f"{self._name(index)}\n" for index in self.test))
        return folder

    def _name(self, index: int) -> str:
        return f"cam{index:0{len(str(len(self.cameras) - 1))}d}"

    def _write_view(self, root: Path, index: int) -> Entry:
        camera, name, given = self.cameras[index], self._name(index), self.pictures[index]
        if camera.lens.model not in ("pinhole", "equirectangular"):
            raise InputError(f"Camera {index} is a {camera.lens.model}: only pinholes and panoramas can be fitted.")
        shape, still = (camera.lens.height, camera.lens.width), getattr(given, "ndim", 4) < 4
        for frame, picture in enumerate([given] if still else given):
            pixels = np.asarray(picture)
            if pixels.dtype != np.uint8 or pixels.shape != (*shape, 3):
                found = f"{pixels.dtype} of shape {pixels.shape}"
                raise InputError(f"Frame {frame} of camera {index} must be uint8 of shape {(*shape, 3)}, not {found}.")
            _write_png(root / "images" / (f"{name}.png" if still else f"{name}/{frame:06d}.png"), pixels[..., ::-1])
        if self.masks is not None and (mask := self.masks[index]) is not None:
            if np.shape(mask) != shape:
                raise InputError(f"The mask of camera {index} must have the shape {shape}, not {np.shape(mask)}.")
            _write_png(root / "masks" / f"{name}.png", np.where(mask, 255, 0).astype(np.uint8))
        extra = {"fps": float(self.fps), EXACT_TRANSLATION: camera.translation.tolist()}
        return entry_of(f"images/{name}{'.png' * still}", camera) | extra


def _write_png(path: Path, pixels: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", pixels)[1].data)
