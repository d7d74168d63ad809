"""Coarse changes: a Gaussian's codes differ from the frame before by whole steps, and mostly by none.

The renderer sees the rounded values during fitting, so later steps and other Gaussians make up for each error. An
attribute takes a step only once a whole one has built up, which is a price on its bits. Its master value keeps what was
not taken, so a slow change comes through in the end, and the optimizer's noise does not.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from packuv_ns.core.format.changes import SHELL_BITS, SHELLS
from packuv_ns.core.uv.low_precision import BYTE_MAX, POSITION_CODES, Quantizer
from splatcore.kernels.columns import Columns, map_rows
from splatcore.render.gaussians import LOG_SCALES, LOGIT, MEANS, QUATS, SH
from splatcore.render.sh import SH_0

# Steps at a coarseness of 1.
LOG_SCALE_STEP, QUAT_STEP, LOGIT_STEP, COLOUR_STEP = 0.2, 0.11, 0.7, 0.035  # The last is of RGB.
POSITION_STEP = 0.4  # of the typical middle σ in the Gaussian's shell


def attribute_steps(quantizer: Quantizer, coarseness: float) -> list[float]:
    """Return the step of each column after the position, in codes."""
    steps = torch.zeros(MEANS.stop + len(quantizer.step))
    steps[LOG_SCALES], steps[QUATS], steps[LOGIT], steps[SH:] = (
        LOG_SCALE_STEP,
        QUAT_STEP,
        LOGIT_STEP,
        COLOUR_STEP / SH_0,
    )
    codes = coarseness * steps[MEANS.stop :] / torch.tensor(quantizer.step).abs().clamp(min=1e-30)
    return [*codes.round().clamp(1, BYTE_MAX // 2).tolist()]


def position_steps(quantizer: Quantizer, codes: Float[Tensor, "n columns"], coarseness: float) -> Float[Tensor, "n 3"]:
    """Return the steps of θ, φ and r, in codes. They are alike within a shell, where the file has one factor each."""
    gaussians, shells = quantizer.decode(codes), codes[:, 2].long() >> SHELL_BITS
    middle = gaussians.log_scales.median(1).values
    sizes = middle[:, None] - quantizer.position_steps(gaussians.means).log()
    sums = codes.new_zeros(SHELLS, 4).index_add_(0, shells, torch.cat([sizes, torch.ones_like(middle)[:, None]], 1))
    typical = (sums[:, :3] / sums[:, 3:].clamp(min=1)).exp()
    return (coarseness * POSITION_STEP * typical).round().clamp(1, BYTE_MAX)[shells]


def rounded(
    codes: Float[Tensor, "n columns"],
    before: Float[Tensor, "n columns"],
    steps: Float[Tensor, "n 3"],
    attributes: list[float],
) -> Float[Tensor, "n columns"]:
    """Return codes that differ from `before` by whole steps. New rows have steps of zero, and stay as they are."""
    return map_rows(_rounded, codes, before, steps, uniforms=attributes)[0]


def _rounded(codes: Columns, before: Columns, steps: Columns, uniforms: Columns) -> list[Columns]:
    found = []
    for column, (code, start, step) in enumerate(zip(codes, before, [*steps, *uniforms], strict=True)):
        gap, position = code - start, column < MEANS.stop
        if column == 0:
            gap = gap - POSITION_CODES * (gap / POSITION_CODES + 0.5).floor()  # θ wraps.
        count = (gap.abs() / step.clamp(min=1) + (0.5 if position else 0.0)).floor()
        step = torch.where(gap < 0, -step, step)
        reached = start + count * step
        if column == 0:
            reached = reached - POSITION_CODES * (reached / POSITION_CODES).floor()
        else:
            low, top = float(column == LOGIT), POSITION_CODES - 1 if position else BYTE_MAX
            reached = torch.where((reached >= low) & (reached <= top), reached, reached - step)
        found.append(torch.where(steps[0] > 0, reached, code))
    return [found]
