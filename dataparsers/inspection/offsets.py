"""Each camera's time offset, from delays measured between pairs of cameras."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

ROUNDS = 30
NOISE, FALSE_DELAY = 0.3, 1.0  # errors in frames


@dataclass(frozen=True)
class Delay:
    """What `first` shows at one frame, `second` shows `frames` later."""

    first: int
    second: int
    frames: float
    weight: float


def solve_offsets(count: int, delays: Sequence[Delay]) -> Float[np.ndarray, "count"]:
    """Return each camera's offset in frames, with the median at 0, or NaN where its delays are missing or
    contradictory.
    """
    if not delays:
        return np.full(count, np.nan)
    first, second = np.array([(delay.first, delay.second) for delay in delays]).T
    frames, weights = np.array([(delay.frames, delay.weight) for delay in delays]).T
    design = np.eye(count)[second] - np.eye(count)[first]
    errors = np.zeros(len(delays))
    # Reweighting leads to the least absolute errors, which exposes false delays. The last rounds all but drop them.
    for power in [1] * ROUNDS + [2, 2]:
        weighted = design.T * weights / np.hypot(errors, NOISE) ** power
        offsets = np.linalg.solve(weighted @ design + 1e-9 * np.eye(count), weighted @ frames)
        errors = design @ offsets - frames
    good = np.abs(errors) < FALSE_DELAY
    _, groups = connected_components(coo_array((weights[good], (first[good], second[good])), (count, count)), False)
    known = (groups == np.bincount(groups).argmax()) & (
        np.abs(design).T @ (weights * good) > 0.5 * np.abs(design).T @ weights
    )
    if known.sum() < 2:
        return np.full(count, np.nan)
    return np.where(known, offsets - np.sort(offsets[known])[(known.sum() - 1) // 2], np.nan)
