"""The rasterizer's second stage: a list of splats for each tile, nearest first."""

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import prange

from splatcore.constants import DEPTH, NORMAL, REACH, REACH_SLACK, SPLAT_COLUMNS, U, V
from splatcore.cpu.jit import inline, kernel, serial_kernel, threads
from splatcore.cpu.lanes import LOOKAHEAD, prefetch

RADIX_BITS = 11
SPLAT_COST = 4  # the work of visiting a splat, in tiles tested


def bin_splats(
    footprints: Float[np.ndarray, "n 16"],
    rectangles: Float[np.ndarray, "n 4"],
    boxes: Float[np.ndarray, "down across 6"],
    wanted: Bool[np.ndarray, "down across"],
    planar: bool,
) -> tuple[Int[np.ndarray, "tiles_and_one"], Int[np.ndarray, "pairs"]]:
    """Tile t draws `splats[starts[t]:starts[t + 1]]`."""
    order, work = _sort(footprints.view(np.uint32), rectangles)
    shares = np.searchsorted(work, np.linspace(0, work[-1], threads() + 1))
    return _bin(footprints, rectangles, order, work, shares, boxes, wanted, planar)


@serial_kernel
def _sort(bits: np.ndarray, rectangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Seen splats by depth, and the running total of their work. Positive floats order as their bits do."""
    keys = np.empty(len(bits), np.int64)
    count = 0
    for splat in range(len(bits)):
        keys[count] = (np.int64(bits[splat, DEPTH]) << 32) | splat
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
        work[rank + 1] = work[rank] + int(rectangles[splat, 1]) * int(rectangles[splat, 3]) + SPLAT_COST
    return order, work


@inline
def _range(
    footprints: np.ndarray, splat: int, at: int, boxes: np.ndarray, tile: int, planar: bool
) -> tuple[float, float]:
    """The middle and half the extent of vector · ray over a tile's box."""
    x, y, z = footprints[splat, at], footprints[splat, at + 1], footprints[splat, at + 2]
    middle, half = x * boxes[tile, 0] + y * boxes[tile, 1], abs(x) * boxes[tile, 3] + abs(y) * boxes[tile, 4]
    if planar:
        return middle + z, half
    return middle + z * boxes[tile, 2], half + abs(z) * boxes[tile, 5]


@inline
def _touches(footprints: np.ndarray, splat: int, boxes: np.ndarray, tile: int, planar: bool) -> bool:
    """False only if no ray in the tile's box can be within the splat's reach."""
    u, u_half = _range(footprints, splat, U, boxes, tile, planar)
    v, v_half = _range(footprints, splat, V, boxes, tile, planar)
    u, v = max(abs(u) - u_half, np.float32(0)), max(abs(v) - v_half, np.float32(0))
    reach = footprints[splat, REACH] * np.float32(REACH_SLACK)
    if not planar:
        w, w_half = _range(footprints, splat, NORMAL, boxes, tile, planar)
        reach *= (w + w_half) * abs(w + w_half)
    return u * u + v * v <= reach


@kernel
def _bin(
    footprints: np.ndarray,
    rectangles: np.ndarray,
    order: np.ndarray,
    work: np.ndarray,
    shares: np.ndarray,
    boxes: np.ndarray,
    wanted: np.ndarray,
    planar: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort by tile. Each worker takes one run of depths, so every list stays in order."""
    across, tiles, workers = wanted.shape[1], wanted.size, len(shares) - 1
    flat_boxes, flat_wanted = boxes.reshape(tiles, 6), wanted.reshape(tiles)
    pair_tiles, pair_splats = np.empty(work[-1], np.uint32), np.empty(work[-1], np.uint32)
    ends, cursors = np.empty(workers, np.int64), np.zeros((workers, tiles), np.int64)
    for worker in prange(workers):
        end = work[shares[worker]]
        for rank in range(shares[worker], shares[worker + 1]):
            splat, upcoming = order[rank], np.int64(order[min(rank + LOOKAHEAD, len(order) - 1)])
            prefetch(footprints, upcoming * SPLAT_COLUMNS)
            prefetch(rectangles, upcoming * 4)
            left, top = int(rectangles[splat, 0]), int(rectangles[splat, 2])
            right = left + int(rectangles[splat, 1])
            column, row = left, top
            for _ in range(work[rank + 1] - work[rank] - SPLAT_COST):
                tile = np.uint64(row * across + (column - across if column >= across else column))
                pair_tiles[np.uint64(end)], pair_splats[np.uint64(end)] = tile, splat
                end += flat_wanted[tile] & _touches(footprints, splat, flat_boxes, tile, planar)
                column += 1
                row += column == right
                column = left if column == right else column
        ends[worker] = end
        for pair in range(work[shares[worker]], end):
            cursors[worker, pair_tiles[pair]] += 1

    starts = np.zeros(tiles + 1, np.int64)
    for t in range(tiles):
        starts[t + 1] = starts[t]
        for w in range(workers):
            count = cursors[w, t]
            cursors[w, t] = starts[t + 1]
            starts[t + 1] += count

    splats = np.empty(starts[-1], np.uint32)
    for worker in prange(workers):
        for pair in range(work[shares[worker]], ends[worker]):
            splats[np.uint64(cursors[worker, pair_tiles[pair]])] = pair_splats[pair]
            cursors[worker, pair_tiles[pair]] += 1
    return starts, splats
