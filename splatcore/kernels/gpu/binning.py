"""Binning on a GPU: a thread tests each pair of a splat and a tile in its rectangle, then the pairs are sorted by tile.

The splats are put in order of depth first, so the sort's key is the tile alone, and 16 bits usually hold it.
"""

import torch
import triton
import triton.language as tl
from jaxtyping import Bool, Float, Int
from torch import Tensor

from splatcore.kernels import constants
from splatcore.kernels.gpu.layout import NORMAL, REACH, REACH_SLACK, SPLAT_COLUMNS, U, V

BLOCK = tl.constexpr(512)  # pairs


def bin_splats(
    footprints: Float[Tensor, "n 16"],
    rectangles: Float[Tensor, "n 4"],
    boxes: Float[Tensor, "down across 6"],
    region: Bool[Tensor, "down across"] | None,
) -> tuple[Int[Tensor, "tiles_and_one"], Int[Tensor, "pairs"]]:
    """List the splats that touch each tile, nearest first: tile t draws `splats[starts[t]:starts[t + 1]]`."""
    down, across, _ = boxes.shape
    order = footprints[:, constants.DEPTH].argsort(stable=True)
    ends = (rectangles[:, 1] * rectangles[:, 3]).long().index_select(0, order).cumsum(0)
    pairs = int(ends[-1]) if len(ends) else 0  # A step's one wait for the GPU: the lists must be allocated.

    kind = torch.int16 if down * across < 2**16 else torch.int32
    keys, splats = ends.new_empty(pairs, dtype=kind), ends.new_empty(pairs, dtype=torch.int32)
    lowest = -(2**15)
    if pairs:
        tables = (footprints, rectangles, order, ends, boxes, region, keys, splats)
        sizes = (pairs, len(ends), len(ends).bit_length(), across, down * across, lowest)
        _test_pairs[(triton.cdiv(pairs, BLOCK.value),)](*tables, *sizes)
    keys, shuffle = keys.sort(stable=True)
    wanted = torch.arange(lowest, lowest + down * across + 1, device=keys.device).to(kind)
    return torch.searchsorted(keys, wanted), splats.index_select(0, shuffle)


@triton.jit
def _range(vector: tl.tensor, box: tl.tensor) -> tl.tensor:
    """The middle and half the extent of vector · ray over a tile's box."""
    x, y, z = tl.load(vector), tl.load(vector + 1), tl.load(vector + 2)
    middle = x * tl.load(box) + y * tl.load(box + 1) + z * tl.load(box + 2)
    return middle, tl.abs(x) * tl.load(box + 3) + tl.abs(y) * tl.load(box + 4) + tl.abs(z) * tl.load(box + 5)


@triton.jit(do_not_specialize=["pairs", "count", "halvings", "across", "tiles"])
def _test_pairs(
    footprints: tl.tensor, rectangles: tl.tensor, order: tl.tensor, ends: tl.tensor, boxes: tl.tensor,
    region: tl.tensor, keys: tl.tensor, splats: tl.tensor,
    pairs: int, count: int, halvings: int, across: int, tiles: int, lowest: int,
) -> None:  # fmt: skip
    """A pair that cannot draw anything gets the key after the last tile's."""
    # Threads past the end repeat the last pair.
    pair = tl.minimum(tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK), pairs - 1)
    low, high = tl.zeros([BLOCK], tl.int32), tl.full([BLOCK], count - 1, tl.int32)
    for _ in range(halvings):
        middle = (low + high) // 2
        later = tl.load(ends + middle) <= pair
        low, high = tl.where(later, middle + 1, low), tl.where(later, high, middle)

    splat = tl.load(order + low)
    rectangle, footprint = rectangles + splat * 4, footprints + splat * SPLAT_COLUMNS
    place, columns = (tl.load(ends + low) - 1 - pair).to(tl.int32), tl.load(rectangle + 1).to(tl.int32)
    column = (tl.load(rectangle).to(tl.int32) + place % columns) % across
    tile = (tl.load(rectangle + 2).to(tl.int32) + place // columns) * across + column

    u, u_half = _range(footprint + U, boxes + tile * 6)
    v, v_half = _range(footprint + V, boxes + tile * 6)
    w, w_half = _range(footprint + NORMAL, boxes + tile * 6)
    u, v, w = tl.maximum(tl.abs(u) - u_half, 0.0), tl.maximum(tl.abs(v) - v_half, 0.0), w + w_half
    touches = u * u + v * v <= tl.load(footprint + REACH) * REACH_SLACK * w * tl.abs(w)
    if region is not None:
        touches = touches & (tl.load(region + tile) != 0)
    tl.store(keys + pair, (tl.where(touches, tile, tiles) + lowest).to(keys.dtype.element_ty))
    tl.store(splats + pair, splat.to(tl.int32))
