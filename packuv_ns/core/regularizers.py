"""The paper's regularizers, 1e-4 · mean(max(0, max(s) − s_max)²) + 1e-4 · mean(α · (1 − α)), and a rent of our own.

Sizes are in scene distances, so the capture's units do not matter. The rent is on the number of splats over the mean
pixel. It shrinks the wide, half-hidden Gaussians that would take most of the time and add nothing to the picture.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.camera import Lens
from splatcore.columns import Columns, dot, map_rows
from splatcore.constants import TILE
from splatcore.gaussians import LOG_SCALES, LOGIT

SCALE_WEIGHT = OPACITY_WEIGHT = 1e-4
MAX_SCALE = 0.05  # s_max
RENT = 4e-6


def regularizers(
    rows: Float[Tensor, "n columns"], distance: float, tiles: Float[Tensor, "n 4"], lens: Lens
) -> Float[Tensor, ""]:
    """`tiles` are the rectangles of these rows in a picture of this lens."""
    uniforms = [1 / distance, 1 / max(len(rows), 1), RENT * TILE**2 / (lens.width * lens.height)]
    return map_rows(_penalty, rows, tiles, uniforms=uniforms)[0].sum()


def _penalty(row: Columns, tiles: Columns, uniforms: Columns) -> list[Columns]:
    per_distance, share, rent = uniforms
    x, y, z = sizes = [log.exp() * per_distance for log in row[LOG_SCALES]]
    longer = torch.where(x > y, x, y)
    excess = (torch.where(longer > z, longer, z) - MAX_SCALE).clamp(min=0)
    alpha, size = row[LOGIT].sigmoid(), (dot(sizes, sizes) + 1e-30).sqrt()
    # The count of tiles has no gradient, so it is taken to grow with the size.
    covered = tiles[1] * tiles[3] * size / size.detach()
    return [[share * (SCALE_WEIGHT * excess * excess + OPACITY_WEIGHT * alpha * (1 - alpha)) + rent * covered]]
