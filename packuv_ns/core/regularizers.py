"""The paper's regularizers: 1e-4 · mean(max(0, max(s) − s_max)²) + 1e-4 · mean(α · (1 − α)).

Sizes are in scene distances, so the capture's units do not matter.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.columns import Columns, map_rows
from splatcore.gaussians import LOG_SCALES, LOGIT

SCALE_WEIGHT = OPACITY_WEIGHT = 1e-4
MAX_SCALE = 0.05  # s_max


def regularizers(rows: Float[Tensor, "n columns"], distance: float) -> Float[Tensor, ""]:
    return map_rows(_penalty, rows, uniforms=[1 / distance])[0].sum() / max(len(rows), 1)


def _penalty(row: Columns, uniforms: Columns) -> list[Columns]:
    x, y, z = row[LOG_SCALES]
    longer = torch.where(x > y, x, y)
    excess = (torch.where(longer > z, longer, z).exp() * uniforms[0] - MAX_SCALE).clamp(min=0)
    alpha = row[LOGIT].sigmoid()
    return [[SCALE_WEIGHT * excess * excess + OPACITY_WEIGHT * alpha * (1 - alpha)]]
