"""The floor and the ceiling around panoramas. They are often plain, and stereo would put them at any depth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.cameras.upright import common_up
from splatcore.init.neighbours import nearest_points
from splatcore.kernels.backend import upload

STEEP = 0.35  # the sine of the least elevation, from the nearest camera, at which a point counts
MIN_POINTS = 50  # steep ones, on a side
LAYER, LAYER_SHARE = 1.1, 0.04  # A surface holds this share of them, between one height and so many times it.
SLACK, RAMP = 1.03, 0.2  # times the surface's height above or below the camera: where its cost starts, and over what
WEIGHT = 0.5  # beside the cost of matching, so that a view through a window still wins


@dataclass(frozen=True)
class Storey:
    up: Float[np.ndarray, "3"]
    floor: float
    ceiling: float
    """Heights along `up`. Each is infinite if the points do not show it."""

    @staticmethod
    def of(cameras: Sequence[Camera], points: Float[Tensor, "n 3"]) -> Storey:
        """Take the lowest and the highest dense layer of the points that lie steeply below and above the cameras."""
        up, centres = common_up(cameras), np.array([camera.centre for camera in cameras])
        offsets = points.numpy() - centres[nearest_points(torch.tensor(centres), points, 1)[:, 0].numpy()]
        sines = offsets @ up / np.linalg.norm(offsets, axis=1).clip(1e-30)
        heights, levels = points.numpy() @ up, centres @ up
        low, high = float(levels.min()), float(levels.max())
        return Storey(
            up, low - _last_layer(low - heights[sines < -STEEP]), high + _last_layer(heights[sines > STEEP] - high)
        )

    def cost(self, camera: Camera, points: Float[Tensor, "... 3"]) -> Float[Tensor, "..."]:
        """Return stereo's cost for points that this camera could see only through the floor or the ceiling."""
        level = float(camera.centre @ self.up)
        heights = points @ upload(self.up, points) - level
        beyond = torch.maximum(heights / (self.ceiling - level), heights / (self.floor - level))
        return beyond.sub_(SLACK).div_(RAMP).clamp_(0, 1).mul_(WEIGHT)


def _last_layer(heights: Float[np.ndarray, "n"]) -> float:
    heights = np.sort(heights[heights > 0])
    starts = np.searchsorted(heights, heights / LAYER)
    dense = np.flatnonzero(np.arange(len(heights)) - starts >= LAYER_SHARE * len(heights))
    if len(heights) < MIN_POINTS or not len(dense):
        return math.inf
    return float(np.median(heights[starts[dense[-1]] : dense[-1] + 1]))
