"""The worlds that an export can be in: upright and centred, or the capture's own."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float
from torch import Tensor

from splatcore.render.gaussians import Gaussians
from splatcore.render.rigid import in_axes

World = Literal["upright", "capture"]
PLY_AXES = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # right, ahead and up, in a PLY's coordinates


@dataclass(frozen=True)
class Upright:
    """How a scene stands in its own world."""

    axes: Float[np.ndarray, "3 3"]
    """Rows: right, ahead and up."""
    centre: Float[np.ndarray, "3"]

    def applied(self, gaussians: Gaussians) -> Gaussians:
        """Return the Gaussians about the centre, with x right, y down and z ahead, as viewers take a PLY to be."""
        if np.array_equal(self.axes, PLY_AXES) and not self.centre.any():
            return gaussians
        return in_axes(gaussians, PLY_AXES.T @ self.axes, self.centre)

    def placed(self, points: Float[Tensor, "n 3"]) -> Float[np.ndarray, "n 3"]:
        """Return where `applied` puts these points."""
        return (points.detach().cpu().double().numpy() - self.centre) @ self.axes.T @ PLY_AXES


UNMOVED = Upright(PLY_AXES, np.zeros(3))
"""Leaves a scene in its own world."""
