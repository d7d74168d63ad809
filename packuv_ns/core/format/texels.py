"""One frame's atlas, without its empty slots."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Int, Int32, UInt8, UInt16

Atlas = UInt8[np.ndarray, "planes rows columns"]
Bytes = UInt8[np.ndarray, "length"]
NEW = -1  # the source of a Gaussian that the frame before did not have
WIDE = 3  # The position's columns have 16 bits, and so two planes each.
OPACITY = 10  # the column in which 0 marks an empty slot


def to_planes(codes: UInt16[np.ndarray, "n columns"]) -> UInt8[np.ndarray, "planes n"]:
    """The position's high bytes, then every column's low byte."""
    return np.concatenate([codes.T[:WIDE] >> 8, codes.T]).astype(np.uint8)


def from_planes(planes: UInt8[np.ndarray, "planes n"]) -> UInt16[np.ndarray, "n columns"]:
    codes = planes[WIDE:].astype(np.uint16)
    codes[:WIDE] += planes[:WIDE].astype(np.uint16) * np.uint16(256)
    return np.ascontiguousarray(codes.T)


def nonzero_rows(table: Int[np.ndarray, "n columns"]) -> Int[np.ndarray, "rows"]:
    """Return which rows hold anything but zeros.

    It is three times as quick as `any`, which is slow along short rows.
    """
    return np.flatnonzero(np.einsum("ij->i", (table != 0).view(np.uint8)))


@dataclass(frozen=True, eq=False)
class Texels:
    slots: Int32[np.ndarray, "n"]
    """In rising order."""
    codes: UInt16[np.ndarray, "n columns"]
    sources: Int32[np.ndarray, "n"] | None = None
    """The slot that each Gaussian had in the frame before, or NEW. It is None if that is not known."""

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
        return other.rows_of(self.slots)

    def continued(self, before: Texels) -> tuple[np.ndarray, np.ndarray]:
        """The rows, here and in the frame before, of the Gaussians that both have. Without sources, slots tell."""
        return before.rows_of(self.slots if self.sources is None else self.sources)

    def rows_of(self, slots: Int[np.ndarray, "m"]) -> tuple[np.ndarray, np.ndarray]:
        """Return which of these slots are occupied, and their rows."""
        if np.array_equal(self.slots, slots):
            return np.arange(len(self)), np.arange(len(self))
        rows = np.searchsorted(self.slots, slots)
        found = np.flatnonzero(np.append(self.slots, NEW - 1)[rows] == slots)
        return found, rows[found]
