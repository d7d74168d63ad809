"""Sums over neighbouring Gaussians, since surfaces move together."""

from collections.abc import Callable
from functools import partial

from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import embedding_bag

from splatcore.init.neighbours import nearest_points

Pooling = Callable[[Tensor], Tensor]
"""Given a table with a row for each point, returns weighted sums of its rows."""
NEIGHBOURS = 16
REACH = 3.0  # Neighbours count up to so many times as far away as they usually are.


def neighbours(
    points: Float[Tensor, "m 3"], queries: Float[Tensor, "n 3"], count: int
) -> tuple[Int[Tensor, "n count"], Float[Tensor, "n count"], Float[Tensor, "n count"]]:
    """Return the nearest points, their squared distances, and weights that are near zero for a stray's neighbours."""
    nearest = nearest_points(points, queries, count)
    squares = (points[nearest] - queries[:, None]).square().sum(2)
    return nearest, squares, 1 / (1 + (squares / (REACH**2 * squares[:, -1].median().clamp(min=1e-30))).square())


def neighbourhood(means: Float[Tensor, "n 3"]) -> Pooling:
    nearest, _, weights = neighbours(means, means, NEIGHBOURS)
    return partial(embedding_bag, nearest, per_sample_weights=weights / weights.sum(1, keepdim=True), mode="sum")
