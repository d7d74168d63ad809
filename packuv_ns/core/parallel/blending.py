"""Segment blending: joining two fits of the same frames without a visible jump.

A segment and the keyframe after it were fitted apart, so their small errors differ, and a cut from one to the other
would show. The keyframe is therefore also tracked a few frames backward. Over those frames its Gaussians replace the
segment's, from the floor up.
"""

import numpy as np
import torch

from packuv_ns.core.format.texels import OPACITY, Texels
from packuv_ns.core.uv.atlas import Packing

BLENDED_FRAMES = 8


def blend_segments(old: Texels, new: Texels, share: float, packing: Packing, capacity: int) -> Texels:
    """Return a mix of two fits of a frame. Where they differ, the lowest `share` is the new fit's, and the rest the
    old's.
    """
    rows, others = old.shared(new)
    same = (old.codes[rows] == new.codes[others]).all(1)
    only_old, only_new = np.delete(np.arange(len(old)), rows[same]), np.delete(np.arange(len(new)), others[same])
    if not len(only_new):
        return Texels(new.slots, new.codes)
    up = torch.tensor(packing.quantizer.axes[2])
    old_heights, new_heights = ((packing.unpack(texels).means @ up).numpy() for texels in (old, new))
    level = np.quantile(new_heights[only_new], share)
    taken = np.concatenate([others[same], only_new[new_heights[only_new] <= level]])
    kept = only_old[old_heights[only_old] > level]
    kept = kept[np.argsort(old.codes[kept, OPACITY], kind="stable")[::-1][: capacity - len(taken)]]

    slots = np.concatenate([new.slots[taken], old.slots[kept]])
    clashing = len(taken) + np.flatnonzero(np.isin(old.slots[kept], new.slots[taken]))
    slots[clashing] = packing.grid.pyramid.free_slots(torch.from_numpy(slots).long())[: len(clashing)].numpy()
    order, codes = np.argsort(slots), np.concatenate([packing.codes(new)[taken], packing.codes(old)[kept]])
    return packing.texels(codes[order], slots[order])
