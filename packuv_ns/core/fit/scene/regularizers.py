"""The regularizers: on scale and opacity, as in the paper, and on overdraw.

    λ_scale · mean(max(0, max(s) − s_max)²) + λ_opacity · mean(α · (1 − α)) + λ_overdraw · splats over the mean pixel

s is a Gaussian's scales and α its opacity. Scales are in scene distances, so the capture's units do not matter. The
last term shrinks the wide, half-hidden Gaussians that would take most of the time and add nothing to the picture.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from packuv_ns.core.plan import VideoWeights
from splatcore.cameras.lens import Lens
from splatcore.kernels.columns import Columns, dot, map_rows
from splatcore.kernels.constants import TILE
from splatcore.render.gaussians import LOG_SCALES, LOGIT

MAX_SCALE = 0.05  # s_max


def regularizers(
    rows: Float[Tensor, "n columns"], distance: float, tiles: Float[Tensor, "n 4"], lens: Lens, weights: VideoWeights
) -> Float[Tensor, ""]:
    """Return their sum for these rows. `tiles` are the rows' rectangles in a picture of this lens."""
    per_tile = weights.overdraw_weight * TILE**2 / (lens.width * lens.height)
    uniforms = [1 / distance, 1 / max(len(rows), 1), weights.scale_weight, weights.opacity_weight, per_tile]
    return map_rows(_penalty, rows, tiles, uniforms=uniforms)[0].sum()


def _penalty(row: Columns, tiles: Columns, uniforms: Columns) -> list[Columns]:
    per_distance, share, by_scale, by_opacity, per_tile = uniforms
    x, y, z = sizes = [log.exp() * per_distance for log in row[LOG_SCALES]]
    longer = torch.where(x > y, x, y)
    excess = (torch.where(longer > z, longer, z) - MAX_SCALE).clamp(min=0)
    alpha, size = row[LOGIT].sigmoid(), (dot(sizes, sizes) + 1e-30).sqrt()
    # The count of tiles has no gradient, so it is taken to grow with the size.
    covered = tiles[1] * tiles[3] * size / size.detach()
    return [[share * (by_scale * excess * excess + by_opacity * alpha * (1 - alpha)) + per_tile * covered]]
