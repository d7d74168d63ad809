"""A colour gain and offset for each training camera, so that Gaussians need not explain how cameras differ."""

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.table import RowTable


class Exposure:
    """The corrections average to nothing: the scene has the colours of the mean camera."""

    def __init__(self, cameras: int, device: torch.device) -> None:
        self.table = RowTable.of(torch.zeros(cameras, 6, device=device))

    def of(self, camera: int) -> Float[Tensor, "6"]:
        """A camera's correction, as a leaf for autograd."""
        return self.table.values[camera].clone().requires_grad_()

    def learn(self, camera: int, gradient: Float[Tensor, "6"], rate: float) -> None:
        values, rates = self.table.values, rate * torch.tensor([1, 1, 1, 0.3, 0.3, 0.3])
        chosen = torch.arange(len(values), device=values.device) == camera
        self.table.adam_step(gradient.expand_as(values), rates, chosen, (0.7, 0.99))
        values -= values.mean(0)


def expose(rgb: Float[Tensor, "3 height width"], correction: Float[Tensor, "6"]) -> Float[Tensor, "3 height width"]:
    gain, offset = correction.view(2, 3, 1, 1)
    return torch.addcmul(offset, rgb, 1 + gain)
