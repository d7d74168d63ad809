"""Distortion-aware Gaussian decoding (DAGD).

Three MLPs turn (feature, Ω, distance, direction) into the opacity, colour and covariance of an
anchor's Gaussians, which sit at X + l · P.
"""

from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from padgs_ns.core.model.anchors import FEATURES, OFFSETS, WIDTHS
from padgs_ns.core.model.distortion import distortion
from padgs_ns.core.model.modulation import modulate
from splatcore.kernels.backend import upload
from splatcore.kernels.columns import Columns, cross, dot, map_rows
from splatcore.kernels.constants import MIN_ALPHA
from splatcore.render.gaussians import Gaussians, row_width
from splatcore.render.sh import SH_0

HIDDEN = 64
VIEW_INPUTS = 5
MIN_OPACITY = 1e-6  # stands for "closed": tanh was not positive


def _mlp(hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(FEATURES + VIEW_INPUTS, hidden), nn.ReLU(), nn.Linear(hidden, outputs * OFFSETS))


@dataclass(frozen=True)
class Decoded:
    gaussians: Gaussians
    """OFFSETS in a row for each anchor. The closed ones are too faint to draw."""
    opacity: Float[Tensor, "anchors offsets"]
    """Before modulation, and zero where closed."""

    def drawable(self) -> Int[Tensor, "open"] | None:
        """Return the indices of the visible Gaussians, which are a minority. On a GPU that would be a wait, so return
        None.
        """
        return (self.opacity.flatten() > MIN_ALPHA).nonzero()[:, 0] if self.opacity.is_cpu else None

    def only(self, rows: Int[Tensor, "open"] | None) -> Gaussians:
        detached = self.gaussians.rows.detach()
        return Gaussians(detached if rows is None else detached.index_select(0, rows))


class Decoder(nn.Module):
    """The three MLPs.

    `axes` and `distance` make their inputs independent of the world's axes and units, and `turn` does so for their
    outputs.
    """

    axes: Float[Tensor, "3 3"]
    distance: float
    turn: Rotation
    """From the frame of the offsets and the covariances to the world."""

    def __init__(self, tau: float, axes: Float[np.ndarray, "3 3"], distance: float, hidden: int = HIDDEN) -> None:
        super().__init__()
        self.tau, self.distance, self.turn = tau, distance, Rotation.from_matrix(axes.T)
        self.opacity, self.colour, self.covariance = (_mlp(hidden, outputs) for outputs in (1, 3, 7))
        self.register_buffer("axes", torch.tensor(axes, dtype=torch.float32))

    def forward(
        self,
        positions: Float[Tensor, "n 3"],
        values: Float[Tensor, "n 68"],
        viewpoint: Float[np.ndarray, "3"],
        up: Float[np.ndarray, "3"] | None = None,
        tau: float | None = None,
    ) -> Decoded:
        """Latitude is measured from `up`, or else from the last of the axes. `tau` stands in for the decoder's own."""
        offset = positions - upload(viewpoint, positions)
        distance = offset.norm(dim=1, keepdim=True).clamp(min=1e-30)
        direction = offset / distance
        omega = distortion(direction, self.axes[2] if up is None else upload(up, positions))[:, None]
        feature, shape = values.split(WIDTHS, 1)
        view = torch.cat([omega, distance / (distance + self.distance), direction @ self.axes.T], 1)
        inputs = torch.cat([feature, view], 1)
        if inputs.is_cpu and inputs.dtype == torch.float32 and torch.backends.mkldnn.is_available():
            inputs = inputs.to_mkldnn()  # oneDNN multiplies such thin matrices in half of MKL's time.
        heads = [head(inputs).to_dense() for head in (self.opacity, self.colour, self.covariance)]
        uniforms = [
            self.tau if tau is None else tau,
            *self.turn.as_quat(scalar_first=True),
            *self.turn.as_matrix().flat,
        ]
        rows, opacity = map_rows(_activate, torch.cat([positions, omega], 1), shape, *heads, uniforms=uniforms)
        return Decoded(Gaussians(rows.view(-1, row_width(0))), opacity)


def _activate(
    anchor: Columns, shape: Columns, opacity: Columns, colour: Columns, covariance: Columns, uniforms: Columns
) -> list[Columns]:
    *position, omega = anchor
    scaling, log_bound = [log.exp() for log in shape[-6:-3]], shape[-3:]
    tau, (a, *axis), turn = uniforms[0], uniforms[1:5], [uniforms[row : row + 3] for row in (5, 8, 11)]
    rows: list[Tensor] = []
    opacities = [value.tanh().clamp(min=0) for value in opacity]
    for k in range(OFFSETS):
        size, (w, *xyz) = covariance[7 * k : 7 * k + 3], covariance[7 * k + 3 : 7 * k + 7]
        shown = modulate(opacities[k], omega, tau).clamp(MIN_OPACITY, 1 - MIN_OPACITY)
        offset = [scale * p for scale, p in zip(scaling, shape[3 * k : 3 * k + 3], strict=True)]
        rows += [x + dot(row, offset) for x, row in zip(position, turn, strict=True)]
        rows += [bound + (value.sigmoid() + 1e-6).log() for bound, value in zip(log_bound, size, strict=True)]
        rows += [
            a * w - dot(axis, xyz),
            *(a * v + w * u + c for u, v, c in zip(axis, xyz, cross(axis, xyz), strict=True)),
        ]
        rows += [(shown / (1 - shown)).log()]
        rows += [(value.sigmoid() - 0.5) / SH_0 for value in colour[3 * k : 3 * k + 3]]
    return [rows, opacities]
