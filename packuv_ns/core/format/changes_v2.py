"""Version 2's form of a frame's changes from another: which slots were emptied, altered and filled, and by what.

The changed texels are gathered into dense runs, a plane at a time. Left scattered over the atlas,
each would disturb a codec's prediction of its neighbours in every plane, and each empty or
unchanged slot would still take time to decode.
"""

import numpy as np
from jaxtyping import Int

from packuv_ns.core.format.texels import WIDE, Bytes, Texels, from_planes, nonzero_rows, to_planes

CARRY = 255  # In a list of gaps: add this, and read on.
BIAS = 0x8080  # Puts small differences of either sign in the middle of both bytes.
SIZES = 3 * 4  # bytes: the lengths of the three lists


def worst_size(planes: int, gaussians: int, slots: int) -> int:
    """The most bytes that can lie between two frames of up to so many Gaussians."""
    return SIZES + 2 * planes + (planes + 2) * gaussians + (2 * gaussians + slots) // CARRY


class Changes:
    """A parallel fit that began with this version also ends with it, so it is still written."""

    def describe(self, base: Texels, frame: Texels, follows: bool) -> Bytes:
        """Return the bytes that turn `base` into the frame. docs/format.md gives their layout."""
        kept, rows = base.shared(frame)
        difference = (frame.codes.take(rows, 0) - base.codes.take(kept, 0)).view(np.int16)
        altered = nonzero_rows(difference)
        emptied, filled = np.delete(np.arange(len(base)), kept), np.delete(np.arange(len(frame)), rows)
        lists = [_gaps(emptied), _gaps(kept[altered]), _gaps(frame.slots[filled])]
        sizes = np.array([len(part) for part in lists], "<u4").view(np.uint8)
        blocks = [*_block(difference[altered], BIAS), *_block(frame.codes[filled], 0)]
        return np.concatenate([sizes, *lists, *blocks])

    def apply(self, base: Texels, changes: Bytes) -> Texels:
        """Return `base` with the changes made. Raises ValueError or IndexError if they do not fit it or each other."""
        *lists, blocks = np.split(changes[SIZES:], changes[:SIZES].view("<u4").cumsum())
        emptied, altered, filled = map(_from_gaps, lists)
        columns = base.codes.shape[1]
        first, second = np.split(blocks, [columns + (WIDE + columns) * len(altered)])
        codes = np.concatenate([base.codes, _from_block(second, len(filled), columns, 0)])
        sums = base.codes.take(altered, 0) + _from_block(first, len(altered), columns, BIAS)
        sums[:, WIDE:] &= 0xFF
        codes[altered] = sums
        slots = np.concatenate([base.slots, filled.astype(np.int32)])
        if not len(emptied) and not len(filled):
            return Texels(slots, codes)
        kept = np.delete(np.arange(len(base)), emptied)
        order = np.insert(kept, np.searchsorted(slots[kept], filled), np.arange(len(base), len(slots)))
        return Texels(slots[order], codes.take(order, 0))


def _gaps(rising: Int[np.ndarray, "n"]) -> Bytes:
    carries, rest = np.divmod(np.diff(rising, prepend=-1) - 1, CARRY)
    coded = np.full(len(rest) + carries.sum(), CARRY, np.uint8)
    coded[(carries + 1).cumsum() - 1] = rest
    return coded


def _from_gaps(coded: Bytes) -> Int[np.ndarray, "n"]:
    ends = coded != CARRY
    return (coded.astype(np.int64) + ends).cumsum()[ends] - 1


def _block(values: Int[np.ndarray, "n columns"], bias: int) -> list[Bytes]:
    """Each column's common factor, then the planes of the quotients. Codecs do not notice such factors."""
    values = values.astype(np.int32, order="F")
    factors = np.gcd.reduce(values, 0)
    factors = np.where((factors > 0) & (factors < 256), factors, 1)
    return [factors.astype(np.uint8), to_planes((values // factors + bias).astype(np.uint16)).ravel()]


def _from_block(block: Bytes, count: int, columns: int, bias: int) -> np.ndarray:
    codes = (from_planes(block[columns:].reshape(WIDE + columns, count)) - np.uint16(bias)) * block[:columns]
    codes[:, WIDE:] &= 0xFF
    return codes
