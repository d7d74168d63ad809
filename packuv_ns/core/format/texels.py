"""One frame's atlas, without its empty slots."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Int32, UInt8, UInt16

Atlas = UInt8[np.ndarray, "planes rows columns"]
WIDE = 3  # The position's columns have 16 bits, and so two planes each.
OPACITY = 10  # the column in which 0 marks an empty slot


def to_planes(codes: UInt16[np.ndarray, "n columns"]) -> UInt8[np.ndarray, "planes n"]:
    """The position's high bytes, then every column's low byte."""
    return np.concatenate([codes.T[:WIDE] >> 8, codes.T]).astype(np.uint8)


def from_planes(planes: UInt8[np.ndarray, "planes n"]) -> UInt16[np.ndarray, "n columns"]:
    codes = planes[WIDE:].astype(np.uint16)
    codes[:WIDE] += planes[:WIDE].astype(np.uint16) * np.uint16(256)
    return np.ascontiguousarray(codes.T)


@dataclass(frozen=True, eq=False)
class Texels:
    slots: Int32[np.ndarray, "n"]
    """In rising order."""
    codes: UInt16[np.ndarray, "n columns"]

    def __len__(self) -> int:
        return len(self.slots)

    @staticmethod
    def empty(columns: int) -> Texels:
        return Texels(np.empty(0, np.int32), np.empty((0, columns), np.uint16))

    @staticmethod
    def of(atlas: Atlas) -> Texels:
        slots = np.flatnonzero(atlas[WIDE + OPACITY]).astype(np.int32)
        return Texels(slots, from_planes(atlas.reshape(len(atlas), -1).take(slots, 1)))

    def atlas(self, rows: int, columns: int) -> Atlas:
        atlas = np.zeros((WIDE + self.codes.shape[1], rows * columns), np.uint8)
        atlas[:, self.slots] = to_planes(self.codes)
        return atlas.reshape(-1, rows, columns)

    def shared(self, other: Texels) -> tuple[np.ndarray, np.ndarray]:
        """The rows, here and in `other`, of the slots that both occupy."""
        if np.array_equal(self.slots, other.slots):
            return np.arange(len(self)), np.arange(len(self))
        theirs = np.searchsorted(other.slots, self.slots)
        mine = np.flatnonzero(np.append(other.slots, -1)[theirs] == self.slots)
        return mine, theirs[mine]
