"""Nearest neighbours among points."""

import torch
from jaxtyping import Float, Int
from scipy.spatial import KDTree
from torch import Tensor


def nearest_points(points: Float[Tensor, "n 3"], queries: Float[Tensor, "m 3"], count: int) -> Int[Tensor, "m count"]:
    """The rows of the points nearest to each query. The search runs on the CPU."""
    tree = KDTree(points.cpu().numpy(), balanced_tree=False)
    ranks = range(1, min(count, len(points)) + 1)
    found = tree.query(queries.cpu().numpy(), ranks, workers=torch.get_num_threads())[1]
    return torch.from_numpy(found).to(points.device)
