"""Runs of whole numbers, of which version 3's records are made.

A run is its length, its width in bytes, and then a plane for each byte. Every plane gets a Deflate block, and so a
Huffman code, of its own. A video codec alone would spend half as much again on these small, unrelated numbers.
"""

import struct
import zlib
from collections.abc import Iterable

import numpy as np
from jaxtyping import Int

Numbers = Int[np.ndarray, "n"]
RAW_DEFLATE, MEMORY_LEVEL = -15, 9
_RUN = struct.Struct("<IB")


def planes_of(*runs: Numbers) -> list[bytes]:
    """Return the pieces of these runs, whose numbers are below 2³² and not negative."""
    pieces = []
    for run in runs:
        width, planes = -(-int(run.max(initial=0)).bit_length() // 8), run.astype("<u4").view(np.uint8).reshape(-1, 4).T
        pieces += [_RUN.pack(len(run), width), *(plane.tobytes() for plane in planes[:width])]
    return pieces


def deflate(pieces: Iterable[bytes]) -> bytes:
    coder = zlib.compressobj(wbits=RAW_DEFLATE, memLevel=MEMORY_LEVEL, strategy=zlib.Z_RLE)
    blocks = [coder.compress(piece) + (coder.flush(zlib.Z_BLOCK) if len(piece) > 64 else b"") for piece in pieces]
    return b"".join([*blocks, coder.flush()])


def inflate(data: bytes, most: int) -> bytes:
    """Raises ValueError if the data is not one whole stream of up to so many bytes."""
    decoder = zlib.decompressobj(RAW_DEFLATE)
    try:
        plain = decoder.decompress(data, most)
    except zlib.error as error:
        raise ValueError(error) from None
    if not decoder.eof:
        raise ValueError("its record is cut short or too long")
    return plain


class Runs:
    """Reads runs in turn. It raises ValueError at one that is cut short, or longer than `most`."""

    def __init__(self, data: bytes, most: int) -> None:
        self._data, self._most = np.frombuffer(data, np.uint8), most

    def plain(self) -> Numbers:
        count, width = _RUN.unpack(self._take(_RUN.size)) if len(self._data) >= _RUN.size else (-1, 0)
        if not 0 <= count <= self._most or width > 4:
            raise ValueError("a run in its record is invalid")
        planes = self._take(count * width).reshape(width, count)
        run = planes[-1].astype(np.int64) if width else np.zeros(count, np.int64)
        for plane in planes[-2::-1]:
            run <<= 8
            run |= plane
        return run

    def rising(self) -> Numbers:
        return (self.plain() + 1).cumsum() - 1

    def signed(self) -> Numbers:
        run = self.plain()
        return (run >> 1) ^ -(run & 1)

    def _take(self, count: int) -> np.ndarray:
        taken, self._data = self._data[:count], self._data[count:]
        return taken


def gaps(rising: Numbers) -> Numbers:
    return np.diff(rising, prepend=-1) - 1


def zigzag(signed: Numbers) -> Numbers:
    """Number 0, −1, 1, −2 and so on as 0, 1, 2, 3."""
    return 2 * np.abs(signed) - (signed < 0)


def entropy(run: Numbers) -> float:
    """Return about how many bits a run of numbers below 65536 deflates to, less a constant for its length."""
    counts = np.concatenate([np.bincount(plane, minlength=1) for plane in (run & 0xFF, run >> 8)])
    return round(float(-counts @ np.log2(counts.clip(1))), 3)
