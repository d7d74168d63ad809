"""Six parameters for each training camera, which Adam fits beside the scene.

After each step their mean over the cameras is subtracted. So the scene stays the one that the mean camera sees, and a
held-out camera needs no parameters of its own.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.train.table import RowTable

BETAS = (0.7, 0.99)


class PerCameraParameters:
    """A table with a row of six values for each camera, all zero at first."""

    def __init__(self, cameras: int, device: torch.device) -> None:
        self.table = RowTable.of(torch.zeros(cameras, 6, device=device))

    def step(self, camera: int, gradient: Float[Tensor, "6"], rates: Float[Tensor, "6"]) -> None:
        """Take an Adam step on one camera's row, and then centre the rows."""
        values = self.table.values
        chosen = torch.arange(len(values), device=values.device) == camera
        self.table.adam_step(gradient.expand_as(values), rates, chosen, BETAS)
        values -= values.mean(0)
