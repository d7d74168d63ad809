"""Distortion-aware Gaussian decoding (DAGD).

Three MLPs turn (feature, Ω, distance, direction) into the opacity, colour and covariance of an
anchor's Gaussians, which sit at X + l · P.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from padgs_ns.core.anchors import FEATURES, OFFSETS, WIDTHS
from padgs_ns.core.distortion import distortion
from padgs_ns.core.modulation import modulate
from splatcore.backend import upload
from splatcore.columns import Columns, map_rows
from splatcore.gaussians import Gaussians, row_width
from splatcore.sh import SH_0

HIDDEN = 32
VIEW_INPUTS = 5
MIN_OPACITY = 1e-6  # stands for "closed": tanh was not positive


def _mlp(outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(FEATURES + VIEW_INPUTS, HIDDEN), nn.ReLU(inplace=True), nn.Linear(HIDDEN, outputs * OFFSETS)
    )


@dataclass(frozen=True)
class Decoded:
    gaussians: Gaussians
    """OFFSETS in a row for each anchor. The closed ones are too faint to draw."""
    opacity: Float[Tensor, "anchors offsets"]
    """Before modulation, and zero where closed."""


class Decoder(nn.Module):
    """`axes` and `distance` make its inputs independent of the world's orientation and units."""

    axes: Float[Tensor, "3 3"]
    distance: Float[Tensor, ""]

    def __init__(self, tau: float, axes: Float[np.ndarray, "3 3"], distance: float) -> None:
        super().__init__()
        self.tau = tau
        self.opacity, self.colour, self.covariance = _mlp(1), _mlp(3), _mlp(7)
        self.register_buffer("axes", torch.tensor(axes, dtype=torch.float32))
        self.register_buffer("distance", torch.tensor(distance, dtype=torch.float32))

    def forward(
        self, positions: Float[Tensor, "n 3"], values: Float[Tensor, "n 68"], viewpoint: Float[np.ndarray, "3"]
    ) -> Decoded:
        offset = (positions - upload(viewpoint, positions)) @ self.axes.T
        distance = offset.norm(dim=1, keepdim=True).clamp(min=1e-30)
        direction = offset / distance
        omega = distortion(direction)[:, None]
        feature, shape = values.split(WIDTHS, 1)
        view = torch.cat([omega, distance / (distance + self.distance), direction], 1)
        inputs = torch.cat([feature, view], 1)
        heads = (self.opacity(inputs), self.colour(inputs), self.covariance(inputs))
        rows, opacity = map_rows(_activate, torch.cat([positions, omega], 1), shape, *heads, uniforms=[self.tau])
        return Decoded(Gaussians(rows.view(-1, row_width(0))), opacity)


def _activate(
    anchor: Columns, shape: Columns, opacity: Columns, colour: Columns, covariance: Columns, uniforms: Columns
) -> list[Columns]:
    *position, omega = anchor
    scaling, log_bound = [log.exp() for log in shape[-6:-3]], shape[-3:]
    rows: list[Tensor] = []
    opacities = [value.tanh().clamp(min=0) for value in opacity]
    for k in range(OFFSETS):
        size, (w, *xyz) = covariance[7 * k : 7 * k + 3], covariance[7 * k + 3 : 7 * k + 7]
        shown = modulate(opacities[k], omega, uniforms[0]).clamp(MIN_OPACITY, 1 - MIN_OPACITY)
        rows += [x + scale * p for x, scale, p in zip(position, scaling, shape[3 * k : 3 * k + 3], strict=True)]
        rows += [bound + (value.sigmoid() + 1e-6).log() for bound, value in zip(log_bound, size, strict=True)]
        rows += [w, *xyz, (shown / (1 - shown)).log()]
        rows += [(value.sigmoid() - 0.5) / SH_0 for value in colour[3 * k : 3 * k + 3]]
    return [rows, opacities]
