"""A `scene.mkv` as a sequence of Gaussians."""

import copy
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Self, overload

import torch

from packuv_ns.core.format.container import Container
from packuv_ns.core.format.reader import Reader
from packuv_ns.core.format.texels import WIDE, Atlas, Texels
from packuv_ns.core.uv.atlas import Packing
from splatcore.cameras.camera import Camera
from splatcore.kernels.backend import Colour
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import Picture
from splatcore.render.rasterizer import BLACK, render


class SceneFile:
    """An open `scene.mkv`, from a path or an HTTP URL: a sequence of frames, each a `Gaussians` in the capture's world.

    A file that cannot be read, or a damaged frame, raises `InputError`.
    """

    def __init__(self, path: str | Path, device: torch.device | str = "cpu") -> None:
        self.path, self.device = path, device
        self._container = container = Container(path)
        self._reader, self._frames = Reader(container), range(container.length)
        self.header, self.whole = container.header, container.whole
        self.fps, self.first_frame, self.near = self.header.fps, self.header.first_frame, self.header.near
        self.origin = tuple(self.header.capture_origin or (0.0, 0.0, 0.0))
        """Add it to a position, in double precision, for a georeferenced capture's own coordinates."""
        self.packing = Packing.of(self.header)
        self.packing.unpack(Texels.empty(self.header.shape[0] - WIDE), device)  # Loads the kernel, so no seek has to.
        if not self.whole:
            warnings.warn(f"{path} is cut short or still being written: it has {len(self)} frames.", stacklevel=2)

    def __len__(self) -> int:
        return len(self._frames)

    @overload
    def __getitem__(self, index: int) -> Gaussians: ...
    @overload
    def __getitem__(self, index: slice) -> SceneFile: ...
    def __getitem__(self, index: int | slice) -> Gaussians | SceneFile:
        """Return one frame's Gaussians or, for a slice, a scene of those frames that reads from the same open file."""
        if not isinstance(index, slice):
            return self.packing.unpack(self.texels(index), self.device)
        part = copy.copy(self)
        part._frames = self._frames[index]
        part.first_frame = self.header.first_frame + part._frames.start
        part.fps = self.header.fps / abs(part._frames.step)
        return part

    def __iter__(self) -> Iterator[Gaussians]:
        return (self[index] for index in range(len(self)))

    def first_stored(self) -> Gaussians:
        """Return the file's first frame, even from a slice that leaves it out."""
        return self.packing.unpack(self._reader.texels(0), self.device)

    def render(self, camera: Camera, frame: int | Gaussians = 0, background: Colour = BLACK) -> Picture:
        """Draw the frame with this index, or Gaussians that were made from one, with the scene's near plane."""
        return render(frame if isinstance(frame, Gaussians) else self[frame], camera, self.near, background)

    def texels(self, index: int) -> Texels:
        if not -len(self) <= index < len(self):
            raise IndexError(f"{self.path} has no frame {index}: it has {len(self)}")
        return self._reader.texels(self._frames[index])

    def atlas(self, index: int) -> Atlas:
        return self.texels(index).atlas(*self.header.shape[1:])

    def close(self) -> None:
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
