"""The epipolar test: two rays to one point lie in a plane with the baseline, and meet in front of both cameras."""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from dataparsers.agreement.matches import Pair

# A match agrees within the larger of these. They are loose, so that a rough calibration passes.
TOLERANCE_PIXELS, TOLERANCE_ANGLE = 2.5, math.radians(0.75)
# Shares of the matches that the best pose explains.
AGREES, DISAGREES = 0.6, 0.3

Pose = tuple[Float[np.ndarray, "3 3"], Float[np.ndarray, "3"]]
"""The world-to-camera rotation, and the centre."""


def support(pair: Pair, poses: Sequence[Pose]) -> float:
    """The matches that these poses explain, as a share of those that the best pose does."""
    (first, start), (second, end) = (poses[view] for view in pair.views)
    a, b = pair.rays[0] @ first, pair.rays[1] @ second
    baseline = (end - start) / max(float(np.linalg.norm(end - start)), 1e-30)
    tolerance = max(TOLERANCE_PIXELS * pair.pixel, TOLERANCE_ANGLE)
    normal_a, normal_b = np.cross(baseline, a), np.cross(baseline, b)
    sampson = np.abs((normal_a * b).sum(1)) / np.sqrt((normal_a**2 + normal_b**2).sum(1) + 1e-12)
    converge = np.arccos((b @ baseline).clip(-1, 1)) > np.arccos((a @ baseline).clip(-1, 1)) - 2 * tolerance
    same_side = (normal_a * normal_b).sum(1) > -(tolerance**2)
    return np.count_nonzero((sampson < tolerance) & converge & same_side) / pair.explained


def verdicts(pairs: Sequence[Pair], poses: Sequence[Pose]) -> Int[np.ndarray, "pairs"]:
    """1 where a pair agrees, −1 where it disagrees, and 0 in between."""
    shares = np.array([support(pair, poses) for pair in pairs])
    return (shares > AGREES).astype(int) - (shares < DISAGREES)
