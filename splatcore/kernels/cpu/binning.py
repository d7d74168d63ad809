"""The rasterizer's second stage: a list of splats for each tile, nearest first.

A splat is tested against a block of 4×4 tiles at once. The hits are sorted by block, and each block then deals its own
out to its tiles.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from numba import prange

from splatcore.kernels.backend import RayGrid
from splatcore.kernels.constants import DEPTH, NORMAL, REACH, REACH_SLACK, SPLAT_COLUMNS, U, V
from splatcore.kernels.cpu.jit import inline, kernel, serial_kernel, threads
from splatcore.kernels.cpu.lanes import LOOKAHEAD, ROW, count_bits, lane_bits, load_row, maximum, prefetch, where
from splatcore.kernels.tiles import tiling

RADIX_BITS = 11
BLOCK = 4  # tiles on a side
COLUMN, LINE, FIELDS = 6, 7, 8  # A tile's place follows its box.


def bin_splats(
    footprints: Float[np.ndarray, "n 16"],
    rectangles: Float[np.ndarray, "n 4"],
    lens: RayGrid,
    region: Bool[np.ndarray, "down across"] | None,
) -> tuple[Int[np.ndarray, "tiles 2"], Int[np.ndarray, "pairs"]]:
    """List the splats that touch each tile, nearest first: tile t draws `splats[spans[t, 0]:spans[t, 1]]`."""
    blocks, shape = _blocks(lens)
    wanted = np.packbits(_by_block(np.ones(shape, bool) if region is None else region), -1, "little").view("<u2")
    order, work = _sort(footprints.view(np.uint32), rectangles)
    shares = np.searchsorted(work, np.linspace(0, work[-1], threads() + 1))
    return _bin(footprints, rectangles, order, work, shares, blocks, wanted[..., 0], *shape)


def _by_block(tiles: np.ndarray) -> np.ndarray:
    """From (down, across, ...) to (blocks down, blocks across, ..., ROW). Tiles that overhang are zero."""
    down, across, *rest = tiles.shape
    whole = np.zeros((down + -down % BLOCK, across + -across % BLOCK, *rest), tiles.dtype)
    whole[:down, :across] = tiles
    parts = np.moveaxis(whole.reshape(-1, BLOCK, whole.shape[1] // BLOCK, BLOCK, *rest), (1, 3), (-2, -1))
    return np.ascontiguousarray(parts).reshape(*parts.shape[:-2], ROW)


@lru_cache(maxsize=512)
def _blocks(lens: RayGrid) -> tuple[Float[np.ndarray, "down across fields 16"], tuple[int, ...]]:
    boxes = tiling(lens, torch.device("cpu")).boxes.numpy()
    return _by_block(np.dstack([boxes, *np.indices(boxes.shape[:2], np.float32)[::-1]])), boxes.shape[:2]


@serial_kernel
def _sort(bits: np.ndarray, rectangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Seen splats by depth, and the running total of the most blocks that they touch."""
    keys = np.empty(len(bits), np.int64)
    count = 0
    for splat in range(len(bits)):
        keys[count] = (np.int64(bits[splat, DEPTH]) << 32) | splat  # Positive floats order as their bits do.
        count += (rectangles[splat, 1] > 0) & (rectangles[splat, 3] > 0)
    keys, spare = keys[:count], np.empty(count, np.int64)
    digit = (1 << RADIX_BITS) - 1
    for shift in range(32, 64, RADIX_BITS):
        places = np.zeros(digit + 2, np.int64)
        for key in keys:
            places[((key >> shift) & digit) + 1] += 1
        places = np.cumsum(places)
        for key in keys:
            spare[places[(key >> shift) & digit]] = key
            places[(key >> shift) & digit] += 1
        keys, spare = spare, keys
    order, work = np.empty(count, np.uint32), np.zeros(count + 1, np.int64)
    for rank in range(count):
        splat = order[rank] = keys[rank] & 0xFFFFFFFF
        most = (int(rectangles[splat, 1]) // BLOCK + 3) * (int(rectangles[splat, 3]) // BLOCK + 2)
        work[rank + 1] = work[rank] + most
    return order, work


@inline
def _range(footprints: np.ndarray, splat: int, at: int, blocks: np.ndarray, first: int) -> Any:
    """The middle and half the extent of vector · ray over each tile's box."""
    x, y, z = footprints[splat, at], footprints[splat, at + 1], footprints[splat, at + 2]
    middle = x * load_row(blocks, first) + y * load_row(blocks, first + ROW) + z * load_row(blocks, first + 2 * ROW)
    half = abs(x) * load_row(blocks, first + 3 * ROW) + abs(y) * load_row(blocks, first + 4 * ROW)
    return middle, half + abs(z) * load_row(blocks, first + 5 * ROW)


@inline
def _touched(
    footprints: np.ndarray, rectangles: np.ndarray, splat: int, blocks: np.ndarray, block: int, across: int
) -> int:
    """A bit for each tile of the block, which is clear only if no ray of the tile can be within the splat's reach."""
    first = block * FIELDS * ROW
    column = load_row(blocks, first + COLUMN * ROW) - rectangles[splat, 0]
    line = load_row(blocks, first + LINE * ROW) - rectangles[splat, 2]
    inside = (where(column < 0, column + across, column) < rectangles[splat, 1]) & (line >= 0)
    u, u_half = _range(footprints, splat, U, blocks, first)
    v, v_half = _range(footprints, splat, V, blocks, first)
    w, w_half = _range(footprints, splat, NORMAL, blocks, first)
    u, v, w = maximum(abs(u) - u_half, 0), maximum(abs(v) - v_half, 0), w + w_half
    near = u * u + v * v <= footprints[splat, REACH] * np.float32(REACH_SLACK) * w * abs(w)
    return lane_bits(inside & (line < rectangles[splat, 3]) & near)


@kernel
def _bin(
    footprints: np.ndarray,
    rectangles: np.ndarray,
    order: np.ndarray,
    work: np.ndarray,
    shares: np.ndarray,
    blocks: np.ndarray,
    wanted: np.ndarray,
    down: int,
    across: int,
) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort by block. Each worker takes one run of depths, so every list stays in order."""
    wide, count, workers = wanted.shape[1], wanted.size, len(shares) - 1
    hit_blocks, hits = np.empty(work[-1], np.uint32), np.empty(work[-1], np.int64)  # tile bits << 32 | splat
    ends, cursors, pairs = (
        np.empty(workers, np.int64),
        np.zeros((workers, count), np.int64),
        np.zeros((workers, count), np.int64),
    )
    for worker in prange(workers):
        end = work[shares[worker]]
        for rank in range(shares[worker], shares[worker + 1]):
            splat, upcoming = order[rank], np.int64(order[min(rank + LOOKAHEAD, len(order) - 1)])
            prefetch(footprints, upcoming * SPLAT_COLUMNS)
            prefetch(rectangles, upcoming * 4)
            left, top = int(rectangles[splat, 0]), int(rectangles[splat, 2])
            right, bottom = left + int(rectangles[splat, 1]) - 1, top + int(rectangles[splat, 3]) - 1
            first, line = left // BLOCK, top // BLOCK
            last = right // BLOCK if right < across else min(wide + (right - across) // BLOCK, first + wide - 1)
            column = first
            for _ in range((last + 1 - first) * (bottom // BLOCK + 1 - line)):
                place = column - wide if column >= wide else column
                block = line * wide + place
                bits = wanted[np.uint64(line), np.uint64(place)] & _touched(
                    footprints, rectangles, splat, blocks, block, across
                )
                hit_blocks[np.uint64(end)], hits[np.uint64(end)] = block, bits << 32 | splat
                end += bits != 0
                line += column == last
                column = first if column == last else column + 1
        ends[worker] = end
        for hit in range(work[shares[worker]], end):
            cursors[worker, hit_blocks[hit]] += 1
            pairs[worker, hit_blocks[hit]] += count_bits(hits[hit] >> 32)
    starts = np.zeros((count + 1, 2), np.int64)  # of each block's hits, and of its pairs with one to spare
    for b in range(count):
        starts[b + 1, 0], starts[b + 1, 1] = starts[b, 0], starts[b, 1] + 1
        for w in range(workers):
            own = cursors[w, b]
            cursors[w, b] = starts[b + 1, 0]
            starts[b + 1, 0] += own
            starts[b + 1, 1] += pairs[w, b]
    by_block = np.empty(starts[-1, 0], np.int64)
    for worker in prange(workers):
        for hit in range(work[shares[worker]], ends[worker]):
            by_block[np.uint64(cursors[worker, hit_blocks[hit]])] = hits[hit]
            cursors[worker, hit_blocks[hit]] += 1
    spans, splats = np.empty((down * across, 2), np.int64), np.empty(starts[-1, 1], np.uint32)
    for worker in prange(workers):
        for b in range(np.int64(worker), count, workers):
            _deal(
                by_block[starts[b, 0] : starts[b + 1, 0]],
                b // wide * BLOCK,
                b % wide * BLOCK,
                down,
                across,
                starts[b, 1],
                spans,
                splats,
            )
    return spans, splats


@inline
def _deal(
    hits: np.ndarray, top: int, left: int, down: int, across: int, end: int, spans: np.ndarray, splats: np.ndarray
) -> None:
    """Write the lists of one block's tiles, from `end` on."""
    for line in range(top, min(top + BLOCK, down)):
        for column in range(left, min(left + BLOCK, across)):
            spans[line * across + column, 0], bit = end, 32 + (line - top) * BLOCK + column - left
            for hit in range(len(hits)):
                splats[np.uint64(end)] = hits[hit]
                end += hits[hit] >> bit & 1
            spans[line * across + column, 1] = end
