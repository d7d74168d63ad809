"""Schedules: the order of the photos, the decay of a rate, and when to densify. All scale with the step count."""

from functools import lru_cache

import numpy as np

GROWTH_SPAN = (0.1, 0.75)  # from and to, as shares of the steps
GROWTH_ROUNDS = 14


def shuffled(step: int, count: int, seed: int) -> int:
    """Return the number of the photo for a step. Every photo comes once in each epoch of `count` steps."""
    return int(_permutation(count, seed, step // count)[step % count])


@lru_cache(maxsize=2)
def _permutation(count: int, *seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(count)


def decayed(start: float, end: float, progress: float) -> float:
    """Return start · (end / start)^progress, which goes from `start` to `end` as `progress` goes from 0 to 1."""
    return float(start * (end / start) ** progress)


def growth_rounds(
    steps: int, photos: int, start: int, goal: int, span: tuple[float, float] = GROWTH_SPAN
) -> dict[int, int]:
    """Return the steps after which to densify, each with the size to reach, from `start` up to `goal`.

    They fall after whole epochs, or pruning would remove what only the photos not yet seen show.
    """
    first, last = (share * steps for share in span)
    interval = photos * max(1, round((last - first) / GROWTH_ROUNDS / photos))
    rounds = [step for step in range(interval, int(last) + 1, interval) if step >= first]
    return {step: round(decayed(start, goal, number / len(rounds))) for number, step in enumerate(rounds, 1)}
