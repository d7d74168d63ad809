"""`scene.mkv`: one lossless FFV1 picture a frame, with the packing in a Matroska tag."""

from __future__ import annotations

import json
import math
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import torch

from packuv_ns.core.atlas import Atlas, Packing
from packuv_ns.core.quantizer import Quantizer
from packuv_ns.core.uv_grid import UVGrid
from splatcore.errors import InputError
from splatcore.gaussians import Gaussians

VERSION = 1
TAG = "PACKUV"
PLANES_ACROSS = 3  # The planes are tiled, to stay within the picture sizes that players accept.


def _picture_shape(packing: Packing) -> tuple[int, int, int, int]:
    planes, rows, columns = packing.shape
    return math.ceil(planes / PLANES_ACROSS), rows, PLANES_ACROSS, columns


class SceneWriter:
    """Appends frames as they are fitted."""

    def __init__(self, path: Path, packing: Packing, fps: float, first_frame: int, near: float) -> None:
        self._shape = down, rows, across, columns = _picture_shape(packing)
        rate = Fraction(fps).limit_denominator(1001)
        header = {"version": VERSION, "fps": float(rate), "first_frame": first_frame, "near": near, **asdict(packing)}
        self._container = av.open(f"file:{path}", "w", "matroska", container_options={"flush_packets": "1"})
        self._container.metadata[TAG] = json.dumps(header)
        options = {"level": "3", "slicecrc": "1", "g": "1"}
        self._stream = self._container.add_stream("ffv1", rate, options)
        self._stream.width, self._stream.height, self._stream.pix_fmt = across * columns, down * rows, "gray"
        self._stream.thread_type = "SLICE"

    def append(self, atlas: Atlas) -> int:
        """Returns the frame's size in bytes."""
        down, rows, across, columns = self._shape
        planes = np.pad(atlas, ((0, down * across - len(atlas)), (0, 0), (0, 0)))
        picture = planes.reshape(down, across, rows, columns).swapaxes(1, 2).reshape(down * rows, -1)
        packets = self._stream.encode(av.VideoFrame.from_ndarray(picture, "gray"))
        size = sum(packet.size for packet in packets)
        self._container.mux(packets)
        return size

    def close(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()


class SceneFile:
    """A `scene.mkv` as a sequence of Gaussians, in the capture's own world."""

    def __init__(self, path: Path, device: torch.device | str = "cpu") -> None:
        self.path, self.device = path, device
        try:
            self._container = av.open(f"file:{path}", format="matroska")
        except av.FFmpegError as error:
            raise InputError(f"{path} cannot be opened: {error.strerror}.") from None
        if TAG not in self._container.metadata:
            raise InputError(f"{path} is a plain video: it has no {TAG} tag.")
        header = json.loads(self._container.metadata[TAG])
        if header["version"] > VERSION:
            raise InputError(f"{path} has format version {header['version']}; this release reads up to {VERSION}.")
        self.fps: float = header["fps"]
        self.first_frame: int = header["first_frame"]
        self.near: float = header["near"]
        self.packing = Packing(Quantizer(**header["quantizer"]), UVGrid(**header["grid"]))
        self._stream = self._container.streams.video[0]
        self._stream.thread_type = "SLICE"
        self._stream.codec_context.options = {"err_detect": "crccheck+explode"}
        if self._container.duration is None:  # The writer was killed.
            self._length = sum(packet.size > 0 for packet in self._container.demux(self._stream))
        else:
            self._length = round(self._container.duration / av.time_base * self.fps)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Gaussians:
        return self.packing.unpack(self.atlas(range(len(self))[index]), self.device)

    def atlas(self, index: int) -> Atlas:
        tick = float(self._stream.time_base or 0) * self.fps
        self._container.seek(int((index + 0.25) / tick), stream=self._stream)
        for packet in self._container.demux(self._stream):
            if packet.pts is not None and round(packet.pts * tick) == index:
                (frame,) = packet.decode()
                picture = frame.to_ndarray().reshape(_picture_shape(self.packing))
                return picture.swapaxes(1, 2).reshape(-1, *self.packing.shape[1:])[: self.packing.shape[0]]
        raise InputError(f"{self.path} is cut short: frame {index} is missing.")
