"""The lossy setting: coarser steps from frame to frame, which the lossless codecs then carry.

A lossy video codec would smear values across slots, and so invent Gaussians and fling others about.
Here occupancy is exact, a Gaussian is exact until it changes, and errors do not add up: a value
stays within one step of the true one, and a position within half a step.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from packuv_ns.core.format.texels import OPACITY, WIDE, Texels, nonzero_rows
from packuv_ns.core.uv.atlas import Packing
from packuv_ns.core.uv.low_precision import BYTE_MAX, POSITION_CODES
from splatcore.render.gaussians import LOG_SCALES, LOGIT, MEANS, QUATS, SH
from splatcore.render.sh import SH_0

MAX_LOSS = 8
# Steps at a loss of 1.
LOG_SCALE_STEP, QUAT_STEP, LOGIT_STEP, COLOUR_STEP = 0.28, 0.17, 0.9, 0.055  # The last is of RGB.
POSITION_STEP, SMALL = 0.6, 0.25  # times the longest σ of the changed Gaussian at this quantile
RELUCTANCE = 0.8  # of a step must build up before it is taken, except in position. Zeros code cheaply.


def coarsened(frames: Iterable[Texels], packing: Packing, loss: float) -> Iterator[Texels]:
    """Yield the frames with each change rounded to a step that grows with `loss`."""
    columns = WIDE + len(packing.quantizer.step)
    steps, reluctance = np.zeros(columns), np.full(columns, RELUCTANCE)
    steps[LOG_SCALES], steps[QUATS], steps[LOGIT] = LOG_SCALE_STEP, QUAT_STEP, LOGIT_STEP
    steps[SH:], reluctance[MEANS] = COLOUR_STEP / SH_0, 0.5
    steps[WIDE:] /= np.abs(packing.quantizer.step).clip(1e-30)
    low, top = np.zeros(columns, int), np.full(columns, BYTE_MAX)
    low[OPACITY], top[MEANS] = 1, POSITION_CODES - 1
    low[0], top[0] = -POSITION_CODES, 2 * POSITION_CODES  # θ wraps.

    before = shown = Texels.empty(columns)
    for frame in frames:
        codes, (rows, old) = frame.codes.copy(), frame.shared(before)
        if frame.sources is not None:
            rows, old = (each[frame.sources[rows] == frame.slots[rows]] for each in (rows, old))
        codes[rows] = shown.codes.take(old, 0)
        if len(changed := rows[nonzero_rows(frame.codes.take(rows, 0) - before.codes.take(old, 0))]):
            slots = frame.slots[changed]
            true = Texels(slots, frame.codes[changed])
            steps[MEANS] = POSITION_STEP * _sizes(true, packing)
            step = (loss * steps).round().clip(1, BYTE_MAX // 2).astype(int)
            start = packing.codes(Texels(slots, codes[changed])).astype(int)
            gap = packing.codes(true) - start
            gap[:, 0] = gap[:, 0].astype(np.int16)
            count = np.sign(gap) * (np.abs(gap) / step + 1 - reluctance).astype(int)
            reached = start + step * count.clip(-((start - low) // step), (top - start) // step)
            codes[changed] = packing.texels(reached.astype(np.uint16), slots).codes
        before, shown = frame, Texels(frame.slots, codes, frame.sources)
        yield shown


def _sizes(texels: Texels, packing: Packing) -> np.ndarray:
    """A small Gaussian's longest σ, in codes of θ, φ and ρ."""
    gaussians = packing.unpack(texels)
    sizes = gaussians.log_scales.amax(1, keepdim=True).exp() / packing.quantizer.position_steps(gaussians.means)
    return np.asarray(np.quantile(sizes.numpy(), SMALL, 0))
