"""Six numbers for each training camera, learnt beside the scene."""

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.table import RowTable

BETAS = (0.7, 0.99)


class Corrections:
    """They average to nothing, so the scene stays that of the mean camera, and held-out cameras need none."""

    def __init__(self, cameras: int, device: torch.device) -> None:
        self.table = RowTable.of(torch.zeros(cameras, 6, device=device))

    def step(self, camera: int, gradient: Float[Tensor, "6"], rates: Float[Tensor, "6"]) -> None:
        values = self.table.values
        chosen = torch.arange(len(values), device=values.device) == camera
        self.table.adam_step(gradient.expand_as(values), rates, chosen, BETAS)
        values -= values.mean(0)
