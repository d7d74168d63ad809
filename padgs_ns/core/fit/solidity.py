"""The loss that keeps surfaces solid: no camera may see past a seed.

    mean over the seeds of min(1, max(0, log(rendered depth / the seed's depth) − SLACK))

A seed may be hidden, so seeing less far costs nothing. Without this, a bed comes out as a veil with its pattern on it,
in front of fog that has its colour: the pictures are right, and the depth is not.
"""

from dataclasses import replace

from jaxtyping import Float
from torch import Tensor

from splatcore.init.stereo import pixel_under
from splatcore.train.step import Step

SLACK = 0.02
FAINT = 0.05  # A pixel with about this alpha, or less, has no depth to speak of.


def solidity_loss(step: Step, seeds: Float[Tensor, "n 3"], depths: Float[Tensor, "n"]) -> Float[Tensor, ""]:
    """`depths` are those of the seeds, measured as the step's splats' were."""
    target = step.target
    index, inside = pixel_under(replace(target.camera, lens=target.subsampling.lens), seeds)
    weighted, alpha = step.picture.geometry.flatten(1).index_select(1, index)
    beyond = ((weighted / depths.clamp(min=1e-30) + FAINT) / (alpha + FAINT)).log() - SLACK
    return (beyond.clamp(0, 1) * inside * target.weights().flatten()[index]).mean()
