"""A set of 3D Gaussians, one row each."""

import math
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.kernels.columns import Columns, normalize
from splatcore.render.sh import SH_0

MEANS, LOG_SCALES, QUATS, LOGIT, SH = slice(0, 3), slice(3, 6), slice(6, 10), 10, 11
BASE_COLOUR, VIEW_COLOUR = slice(SH, SH + 3), slice(SH + 3, None)


def row_width(sh_degree: int) -> int:
    return SH + 3 * (sh_degree + 1) ** 2


@dataclass(frozen=True)
class Gaussians:
    """Rows of position, log scales, a wxyz quaternion of any length, opacity's logit, and RGB for each SH term."""

    rows: Float[Tensor, "n columns"]

    @staticmethod
    def spheres(
        means: Float[Tensor, "n 3"],
        radii: Float[Tensor, "n"],
        colours: Float[Tensor, "n 3"],
        opacity: float,
        sh_degree: int,
    ) -> Gaussians:
        """Return round Gaussians whose σ are the radii, with no view-dependent colour yet."""
        rows = means.new_zeros(len(means), row_width(sh_degree))
        rows[:, MEANS] = means
        rows[:, LOG_SCALES] = radii.log()[:, None]
        rows[:, QUATS.start] = 1
        rows[:, LOGIT] = math.log(opacity / (1 - opacity))
        rows[:, BASE_COLOUR] = (colours - 0.5) / SH_0
        return Gaussians(rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Tensor | slice) -> Gaussians:
        """Return those that a mask, a slice or a tensor of indices chooses."""
        return Gaussians(self.rows[chosen])

    @property
    def means(self) -> Float[Tensor, "n 3"]:
        return self.rows[:, MEANS]

    @property
    def log_scales(self) -> Float[Tensor, "n 3"]:
        return self.rows[:, LOG_SCALES]

    @property
    def widths(self) -> Float[Tensor, "n"]:
        """The middle one of each one's three σ."""
        x, y, z = self.log_scales.T.contiguous()
        return x.clamp(y.minimum(z), y.maximum(z)).exp()

    @property
    def quats(self) -> Float[Tensor, "n 4"]:
        return self.rows[:, QUATS]

    @property
    def logits(self) -> Float[Tensor, "n"]:
        return self.rows[:, LOGIT]

    @property
    def opacities(self) -> Float[Tensor, "n"]:
        return self.logits.sigmoid()

    @property
    def sh(self) -> Float[Tensor, "n terms 3"]:
        return self.rows[:, SH:].unflatten(1, (-1, 3))

    @property
    def colours(self) -> Float[Tensor, "n 3"]:
        """The RGB of each, from 0 to 1, without its view-dependent part."""
        return 0.5 + SH_0 * self.rows[:, BASE_COLOUR]

    def matte(self) -> Gaussians:
        """Return the same Gaussians without their view-dependent colour."""
        return Gaussians(self.rows[:, : VIEW_COLOUR.start].contiguous())

    def painted(self, colours: Float[Tensor, "n 3"]) -> Gaussians:
        """Return the same Gaussians in these colours, from every side."""
        return Gaussians(torch.cat([self.rows[:, :SH], (colours.expand(-1, 3) - 0.5) / SH_0], 1))

    def axes(self) -> Float[Tensor, "n axis 3"]:
        """Return each Gaussian's three principal axes, each one standard deviation long."""
        return torch.stack([torch.stack(list(axis), 1) for axis in scaled_axes(self.rows.unbind(1))], 1)


def scaled_axes(row: Columns) -> list[Columns]:
    """The three principal axes, each one standard deviation long."""
    (w, x, y, z), _ = normalize(row[QUATS])
    axes = [
        [0.5 - y * y - z * z, x * y + w * z, x * z - w * y],
        [x * y - w * z, 0.5 - x * x - z * z, y * z + w * x],
        [x * z + w * y, y * z - w * x, 0.5 - x * x - y * y],
    ]
    lengths = [2 * log_scale.exp() for log_scale in row[LOG_SCALES]]
    return [[length * part for part in axis] for axis, length in zip(axes, lengths, strict=True)]
