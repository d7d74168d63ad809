"""A `scene.mkv` as a sequence of Gaussians."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import torch

from packuv_ns.core.atlas import Packing
from packuv_ns.core.video.container import Container
from packuv_ns.core.video.reader import Reader
from packuv_ns.core.video.texels import WIDE, Atlas, Texels
from splatcore.gaussians import Gaussians


class SceneFile:
    """Opens a path or an HTTP URL. Gaussians are in the capture's own world. Bad files raise `InputError`."""

    def __init__(self, path: str | Path, device: torch.device | str = "cpu") -> None:
        self.path, self.device = path, device
        self._container = container = Container(path)
        self._reader = Reader(container)
        self.header, self.whole = container.header, container.whole
        self.fps, self.first_frame, self.near = self.header.fps, self.header.first_frame, self.header.near
        self.packing = Packing.of(self.header)
        self.packing.unpack(Texels.empty(self.header.shape[0] - WIDE), device)  # Loads the kernel, so no seek has to.
        if not self.whole:
            warnings.warn(f"{path} is cut short or still being written: it has {len(self)} frames.", stacklevel=2)

    def __len__(self) -> int:
        return self._container.length

    def __getitem__(self, index: int) -> Gaussians:
        return self.packing.unpack(self.texels(index), self.device)

    def __iter__(self) -> Iterator[Gaussians]:
        return map(self.__getitem__, range(len(self)))

    def texels(self, index: int) -> Texels:
        if not -len(self) <= index < len(self):
            raise IndexError(f"{self.path} has no frame {index}: it has {len(self)}")
        return self._reader.texels(index % len(self))

    def atlas(self, index: int) -> Atlas:
        return self.texels(index).atlas(*self.header.shape[1:])

    def close(self) -> None:
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
