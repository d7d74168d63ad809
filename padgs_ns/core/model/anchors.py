"""Anchors, as in Scaffold-GS: fixed points that each carry a feature and the offsets of several Gaussians."""

from jaxtyping import Float
from torch import Tensor

from splatcore.train.table import RowTable

FEATURES, OFFSETS = 32, 10
WIDTHS = (FEATURES, 3 * OFFSETS + 6)
"""A row is a feature, then the shape: offsets P, the log of their scaling l, and the log of the largest size."""
FEATURE, OFFSET = slice(0, FEATURES), slice(FEATURES, FEATURES + 3 * OFFSETS)
LOG_SCALES = slice(OFFSET.stop, None)
STATISTICS = {"screen_gradient": (OFFSETS,), "coverage": (OFFSETS,), "opacity": (), "views": ()}


def new_anchors(positions: Float[Tensor, "n 3"], size: Float[Tensor, "n"], features: Float[Tensor, "n 32"]) -> RowTable:
    values = positions.new_zeros(len(positions), sum(WIDTHS))
    values[:, FEATURE], values[:, LOG_SCALES] = features, size.log()[:, None]
    statistics = {name: positions.new_zeros(len(positions), *shape) for name, shape in STATISTICS.items()}
    return RowTable.of(values, position=positions, **statistics)
