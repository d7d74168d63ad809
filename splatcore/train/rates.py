"""Learning rates for each column of a Gaussian."""

from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.render.gaussians import BASE_COLOUR, LOG_SCALES, LOGIT, MEANS, QUATS, VIEW_COLOUR
from splatcore.train.options import RateScales
from splatcore.train.schedule import decayed


@dataclass(frozen=True)
class Rates:
    """One stage's learning rates, in the units of each column."""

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

    def at(self, progress: float, distance: float, columns: int, scales: RateScales) -> Float[Tensor, "columns"]:
        """Return each column's rate when this share of the steps is done, in a scene of this `distance`."""
        rates = torch.empty(columns)
        rates[LOG_SCALES] = self.scale * scales.scale_lr_scale
        rates[QUATS] = self.rotation * scales.rotation_lr_scale
        rates[LOGIT] = self.opacity * scales.opacity_lr_scale
        rates[BASE_COLOUR] = colour = self.colour * scales.colour_lr_scale
        rates[VIEW_COLOUR] = colour * self.view_share
        rates *= decayed(1, self.final_share, max(0, 2 * progress - 1))
        rates[MEANS] = decayed(*self.position, progress) * distance * scales.position_lr_scale
        return rates


FROM_SEEDS = Rates(
    position=(1.5e-3, 5e-5), scale=0.1, rotation=0.04, opacity=0.12, colour=0.012, final_share=0.2, view_share=0.2
)
