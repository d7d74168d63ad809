"""Max-K: a cell keeps only its most opaque Gaussians.

Neighbouring cells share the slots of deep layers, so a rank under K is no promise of a place.
Slots are therefore handed out during fitting, and packing never has to drop a Gaussian.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from packuv_ns.core.uv.pyramid import Pyramid

NO_SLOT = -1


def allocate(
    pyramid: Pyramid,
    cells: Int[Tensor, "n 2"],
    opacity: Float[Tensor, "n"],
    held: Int[Tensor, "n"],
    reserved: Int[Tensor, "others"] | None = None,
    reassign: bool = True,
) -> Int[Tensor, "n"]:
    """Each Gaussian's slot, or NO_SLOT for those to prune.

    One that holds a slot keeps it, so its bytes stay put. The others take the shallowest free slot
    over their cell, most opaque first. With `reassign`, so do those that have moved away from their
    slot's cells. If they find none they keep the old one, from which any position can be described.
    """
    slots, settled = held.clone(), torch.zeros_like(held, dtype=torch.bool) if reassign else held != NO_SLOT
    for layer in pyramid.layers if reassign else ():
        settled |= pyramid.slots(layer, cells) == held
    taken = settled.new_zeros(pyramid.slot_count)
    taken[held[held != NO_SLOT]] = True
    if reserved is not None:
        taken[reserved] = True

    queue = (~settled).nonzero()[:, 0]
    queue = queue[opacity[queue].argsort(descending=True, stable=True)]
    for layer in pyramid.layers:
        if not len(queue):
            break
        wanted, rank = pyramid.slots(layer, cells[queue]), torch.arange(len(queue), device=queue.device)
        first = rank.new_empty(pyramid.slot_count).scatter_reduce_(0, wanted, rank, "amin", include_self=False)
        won = (first[wanted] == rank) & ~taken[wanted]
        slots[queue[won]] = wanted[won]
        queue = queue[~won]
    return slots
