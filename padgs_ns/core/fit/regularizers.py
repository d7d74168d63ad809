"""The scale and opacity regularizers, which `--restraints` turns on.

    λ_scale · Σ ½ max(0, log(σ / (distance · MAX_ANGLE)))² + λ_opacity · Σ opacity / budget

The sums are over the Gaussians that the camera saw, and the first is over their three axes too. A pinhole smears a wide
Gaussian at its side across the whole picture, which the first term prevents. The second closes the faint Gaussians that
only add fog and time.
"""

import math

from jaxtyping import Bool, Float
from torch import Tensor

from padgs_ns.core.plan import PanoramaWeights
from splatcore.cameras.camera import Camera
from splatcore.kernels.columns import Columns, dot, map_rows
from splatcore.render.gaussians import LOG_SCALES, LOGIT, MEANS, Gaussians

MAX_ANGLE = 0.08  # radians: the widest σ that is free


def add_regularizer_gradients(
    gradient: Float[Tensor, "n columns"],
    gaussians: Gaussians,
    camera: Camera,
    seen: Bool[Tensor, "n"],
    budget: int,
    weights: PanoramaWeights,
) -> None:
    """Add the regularizers' gradient to that of the loss. `budget` is in anchors."""
    uniforms = [*camera.centre, weights.opacity_weight / budget, weights.scale_weight, math.log(MAX_ANGLE)]
    (slopes,) = map_rows(_slopes, gaussians.rows.detach(), seen[:, None].float(), uniforms=uniforms)
    gradient[:, LOG_SCALES] += slopes[:, :3]
    gradient[:, LOGIT] += slopes[:, 3]


def _slopes(row: Columns, seen: Columns, uniforms: Columns) -> list[Columns]:
    *centre, by_opacity, by_width, log_angle = uniforms
    offset = [mean - origin for mean, origin in zip(row[MEANS], centre, strict=True)]
    widest, opacity = log_angle + (dot(offset, offset) + 1e-30).log() / 2, row[LOGIT].sigmoid()
    slopes = [by_width * (scale - widest).clamp(min=0) for scale in row[LOG_SCALES]]
    return [[seen[0] * slope for slope in (*slopes, by_opacity * opacity * (1 - opacity))]]
