"""The lossless codecs, and pictures as the plain bytes of their planes."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import av
import numpy as np

from packuv_ns.core.format.texels import Bytes

CodecName = Literal["ffv1", "h264", "hevc", "vp9", "huffyuv", "plain"]
DEFAULT_CODEC: CodecName = "ffv1"
BYTES_PER_PIXEL = {"gray": 1.0, "yuv420p": 1.5, "yuv422p": 2.0}
SIDE_MULTIPLE = 64  # pixels: the largest block of any of the codecs
FILL = 128


@dataclass(frozen=True)
class Codec:
    encoder: str
    pixel_format: str
    options: dict[str, str]
    """No encoder may look ahead: a frame must reach the file as soon as it is fitted."""
    min_across: int = 1
    """Blocks."""

    def size_for(self, length: int) -> tuple[int, int]:
        """The width and height of a nearly square picture that holds so many bytes."""
        blocks = math.ceil(length / BYTES_PER_PIXEL[self.pixel_format] / SIDE_MULTIPLE**2)
        across = max(self.min_across, math.ceil(math.sqrt(blocks)))
        return SIDE_MULTIPLE * across, SIDE_MULTIPLE * math.ceil(blocks / across)


CODECS: dict[CodecName, Codec] = {
    "h264": Codec(
        "libx264", "yuv420p", {"qp": "0", "preset": "veryfast", "tune": "zerolatency", "x264-params": "scenecut=0"}
    ),
    "hevc": Codec(
        "libx265",
        "yuv420p",
        {
            "preset": "veryfast",
            "tune": "zerolatency",
            "x265-params": "lossless=1:sao=0:deblock=0:scenecut=0:log-level=none",
        },
        min_across=2,  # In a picture one block wide, x265 predicts from a stale margin and is not lossless.
    ),
    "vp9": Codec("libvpx-vp9", "yuv420p", {"lossless": "1", "lag-in-frames": "0", "cpu-used": "4"}),
    "ffv1": Codec("ffv1", "gray", {"level": "3", "coder": "rice", "slices": "4"}),
    "huffyuv": Codec("huffyuv", "yuv422p", {}),
    "plain": Codec("ffv1", "gray", {"level": "3", "slicecrc": "1"}),
}


def _rows(picture: av.VideoFrame) -> list[np.ndarray]:
    """Views of the planes. A conversion through the scaler could change the values."""
    planes: Any = picture.planes
    return [np.frombuffer(p, np.uint8).reshape(-1, p.line_size)[: p.height, : p.width] for p in planes]


def to_picture(data: Bytes, width: int, height: int, pixel_format: str) -> av.VideoFrame:
    picture = av.VideoFrame(width, height, pixel_format)
    for plane in _rows(picture):
        part, data = data[: plane.size], data[plane.size :]
        whole, rest = divmod(len(part), plane.shape[1])
        plane[:whole], plane[whole:] = part[: len(part) - rest].reshape(whole, plane.shape[1]), FILL
        plane[whole : whole + 1, :rest] = part[len(part) - rest :]
    return picture


def from_picture(picture: av.VideoFrame, length: int) -> Bytes:
    """The first `length` bytes, or as many as there are."""
    parts = []
    for plane in _rows(picture):
        parts.append(plane[: math.ceil(length / plane.shape[1])].ravel()[:length])
        length -= len(parts[-1])
    return np.concatenate(parts)
