"""Learning rates for each column of a Gaussian."""

from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.gaussians import BASE_COLOUR, LOG_SCALES, LOGIT, MEANS, QUATS, VIEW_COLOUR
from splatcore.schedule import decayed


@dataclass(frozen=True)
class Rates:
    position: tuple[float, float]
    """At the first and the last step, in scene distances."""
    scale: float
    rotation: float
    opacity: float
    colour: float
    final_share: float
    """What is left of the other rates at the last step. They fall over the second half."""
    view_share: float = 0.05
    """Of the colour's rate, for the higher harmonics."""

    def at(self, progress: float, distance: float, columns: int) -> Float[Tensor, "columns"]:
        rates = torch.empty(columns)
        rates[LOG_SCALES], rates[QUATS], rates[LOGIT] = self.scale, self.rotation, self.opacity
        rates[BASE_COLOUR], rates[VIEW_COLOUR] = self.colour, self.colour * self.view_share
        rates *= decayed(1, self.final_share, max(0, 2 * progress - 1))
        rates[MEANS] = decayed(*self.position, progress) * distance
        return rates


FROM_SEEDS = Rates(position=(1.5e-3, 5e-5), scale=0.1, rotation=0.04, opacity=0.12, colour=0.012, final_share=0.2)
