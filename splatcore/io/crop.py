"""The `--crop BOX` option."""

import math
import re
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from splatcore.errors import InputError
from splatcore.io.export_world import Upright


@dataclass(frozen=True)
class Box:
    """A box along the axes of an export's world."""

    corners: Float[np.ndarray, "2 3"]
    world: Upright

    @staticmethod
    def parse(text: str, world: Upright) -> Box:
        """Read two opposite corners, as six numbers."""
        try:
            numbers = [float(word) for word in re.split(r"[\s,;:]+", text.replace("−", "-").strip(" ()[]"))]
        except ValueError:
            numbers = []
        if len(numbers) != 6 or any(map(math.isnan, numbers)):
            raise InputError(f"--crop takes two corners as X,Y,Z,X,Y,Z, such as -1,-2,-1,1,0.5,1, not {text!r}.")
        return Box(np.sort(np.reshape(numbers, (2, 3)), 0), world)

    def holds(self, means: Float[Tensor, "n 3"]) -> Bool[Tensor, "n"]:
        points = self.world.placed(means)
        return torch.from_numpy(((self.corners[0] <= points) & (points <= self.corners[1])).all(1))

    def empty(self, means: Float[Tensor, "n 3"]) -> InputError:
        """Return the error for a box that leaves nothing of these Gaussians."""
        most = np.quantile(self.world.placed(means), [0.05, 0.95], 0).ravel() if len(means) else np.zeros(6)
        return InputError(
            f"--crop leaves nothing. Most of the scene lies within {','.join(f'{each:.3g}' for each in most)}."
        )
