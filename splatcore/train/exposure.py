"""Exposure compensation: recorded = (1 + gain) · rendered + offset, for each channel of each training camera.

Cameras differ in exposure and white balance. Without this, the Gaussians would have to explain that with floaters.
"""

import numpy as np
import torch
from jaxtyping import Float
from scipy.spatial import KDTree
from torch import Tensor

from splatcore.train.per_camera import PerCameraParameters

MIN_CAMERAS = 6
UNEXPLAINED = 0.65  # of the exposures' variance. Chance would leave 1.5.


class Exposure(PerCameraParameters):
    """Each camera's three gains and three offsets."""

    def of(self, camera: int) -> Float[Tensor, "6"]:
        """Return a copy of a camera's gains and offsets, as a leaf for autograd."""
        return self.table.values[camera].clone().requires_grad_()

    def learn(self, camera: int, gradient: Float[Tensor, "6"], rate: float) -> None:
        """Step a camera's gains at this rate, and its offsets at 0.3 of it."""
        self.step(camera, gradient, rate * torch.tensor([1, 1, 1, 0.3, 0.3, 0.3]))

    def follows_place(self, centres: Float[np.ndarray, "cameras 3"]) -> bool:
        """Say whether each camera's exposure is much like its two neighbours', as automatic exposure makes it."""
        values = self.table.values.cpu().numpy()
        greys = values[:, :3] / 2 + values[:, 3:]
        if len(greys) < MIN_CAMERAS:
            return False
        beside = greys[KDTree(centres).query(centres, [2, 3])[1]].mean(1)
        return bool(np.square(greys - beside).sum() < UNEXPLAINED * np.square(greys).sum())


def expose(rgb: Float[Tensor, "3 height width"], correction: Float[Tensor, "6"]) -> Float[Tensor, "3 height width"]:
    """Apply a camera's gains and offsets to a render."""
    gain, offset = correction.view(2, 3, 1, 1)
    return torch.addcmul(offset, rgb, 1 + gain)
