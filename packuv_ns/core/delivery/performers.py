"""Telling the performers from their shadows, and from whatever else changes around them."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Bool, Float
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.render.gaussians import Gaussians
from splatcore.render.support import supported

# Scene distances that a Gaussian gets from where it began:
STIR = 0.01  # It may be part of a body.
TRAVEL = 0.02  # Enough of these make one.
NEIGHBOURS = 8
# In units of the usual distance to the furthest of those neighbours:
SPARSE = 2.5  # A moving Gaussian whose neighbours are further is no part of a body.
REACH = 4  # A still one this near to a body may be.
SMALLEST_BODY = 30  # Gaussians


def performers(
    gaussians: Gaussians, travel: Float[Tensor, "n"], cameras: Sequence[Camera], near: float
) -> Bool[Tensor, "n"]:
    """Return which Gaussians belong to the bodies that move, with any parts of those that keep still.

    A body is a dense cluster of Gaussians that `travel`. Shadows and flicker take few and scattered ones.
    """
    found, rows = torch.zeros(len(travel), dtype=torch.bool), (travel > STIR).nonzero()[:, 0]
    if len(rows) < SMALLEST_BODY:
        return found
    points = gaussians.means[rows].numpy()
    distances, neighbours = KDTree(points).query(points, NEIGHBOURS + 1)
    spacing = np.median(distances[:, -1])
    dense = distances[:, -1] <= SPARSE * spacing
    joined = dense[:, None] & dense[neighbours]
    links = coo_array((joined[joined], (joined.nonzero()[0], neighbours[joined])), (len(rows),) * 2)
    clusters = connected_components(links, directed=False)[1]
    bodies = gaussians[rows[np.bincount(clusters, travel[rows] > TRAVEL)[clusters] >= SMALLEST_BODY]]
    gaps = KDTree(bodies.means.numpy()).query(gaussians.means.numpy(), distance_upper_bound=REACH * spacing)[0]
    close = torch.from_numpy(np.isfinite(gaps))
    found[close] = supported(bodies, gaussians.means[close], cameras, near)
    return found
