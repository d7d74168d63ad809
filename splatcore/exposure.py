"""A colour gain and offset for each training camera, so that Gaussians need not explain how cameras differ."""

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.corrections import Corrections


class Exposure(Corrections):
    def of(self, camera: int) -> Float[Tensor, "6"]:
        """A camera's correction, as a leaf for autograd."""
        return self.table.values[camera].clone().requires_grad_()

    def learn(self, camera: int, gradient: Float[Tensor, "6"], rate: float) -> None:
        self.step(camera, gradient, rate * torch.tensor([1, 1, 1, 0.3, 0.3, 0.3]))


def expose(rgb: Float[Tensor, "3 height width"], correction: Float[Tensor, "6"]) -> Float[Tensor, "3 height width"]:
    gain, offset = correction.view(2, 3, 1, 1)
    return torch.addcmul(offset, rgb, 1 + gain)
