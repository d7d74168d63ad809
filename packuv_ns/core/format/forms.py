"""What a picture holds: a whole atlas in the paper's plain form, or else a record of changes."""

import math
import struct
import zlib
from dataclasses import dataclass

import av
import numpy as np

from packuv_ns.core.format import changes, changes_v2
from packuv_ns.core.format.codecs import from_picture
from packuv_ns.core.format.header import SLOTWISE, Header
from packuv_ns.core.format.texels import Bytes, Texels

PLANES_ACROSS = 3  # The planes are tiled, to stay within the picture sizes that players accept.
NO_BASE = -1
_CHECKSUM, _FIELDS = struct.Struct("<I"), struct.Struct("<IIi")
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_PREFIX = _CHECKSUM.size + _FIELDS.size


def plain_size(header: Header) -> tuple[int, int]:
    planes, rows, columns = header.shape
    return PLANES_ACROSS * columns, math.ceil(planes / PLANES_ACROSS) * rows


def to_plain(frame: Texels, header: Header) -> Bytes:
    planes, rows, columns = header.shape
    atlas = np.pad(frame.atlas(rows, columns), ((0, -planes % PLANES_ACROSS), (0, 0), (0, 0)))
    return atlas.reshape(-1, PLANES_ACROSS, rows, columns).swapaxes(1, 2).ravel()


def from_plain(picture: av.VideoFrame, header: Header) -> Texels:
    planes, rows, columns = header.shape
    tiles = from_picture(picture, math.prod(plain_size(header))).reshape(-1, rows, PLANES_ACROSS, columns)
    return Texels.of(tiles.swapaxes(1, 2).reshape(-1, rows, columns)[:planes])


def slices_intact(packet: bytes) -> bool:
    """FFmpeg hides an FFV1 slice whose CRC fails. Each slice, and so the packet, leaves a remainder of zero.

    The CRC is zlib's with its bits in the other order, and without its inversions.
    """
    return zlib.crc32(packet.translate(_MIRRORED), 0xFFFFFFFF) == 0xFFFFFFFF


def record_size(header: Header) -> int:
    planes, capacity = header.shape[0], header.capacity or 0
    if header.version == SLOTWISE:
        return _PREFIX + changes_v2.worst_size(planes, capacity, header.slots)
    return _PREFIX + changes.worst_size(planes, capacity)


def coder_for(header: Header) -> changes.Changes | changes_v2.Changes:
    return changes_v2.Changes() if header.version == SLOTWISE else changes.Changes(header)


@dataclass(frozen=True)
class ChangeRecord:
    """A frame as its changes from another.

    The checksum starts from the header's, so it also catches a damaged header.
    """

    index: int
    base: int
    """The frame that the changes apply to."""
    changes: Bytes

    def to_bytes(self, tag: str) -> Bytes:
        body = _FIELDS.pack(len(self.changes), self.index, self.base) + self.changes.tobytes()
        return np.frombuffer(_CHECKSUM.pack(zlib.crc32(body, zlib.crc32(tag.encode()))) + body, np.uint8)

    @staticmethod
    def of(picture: av.VideoFrame, tag: str) -> ChangeRecord:
        length, index, base = _FIELDS.unpack_from(from_picture(picture, _PREFIX).data, _CHECKSUM.size)
        data = from_picture(picture, _PREFIX + length)
        if _CHECKSUM.unpack_from(data.data)[0] != zlib.crc32(data[_CHECKSUM.size :].data, zlib.crc32(tag.encode())):
            raise ValueError("its checksum is wrong")
        return ChangeRecord(index, base, data[_PREFIX:])
