"""Keeping the colours of half-hidden Gaussians like their neighbours'.

What little shows of such a Gaussian is used to correct the colours in front of it, so frame by frame it strays to a
bright or strong one. From between the cameras it is then a speck.
"""

from packuv_ns.core.fit.scene.uv_gaussians import UVGaussians
from packuv_ns.core.motion.pooling import Pooling
from splatcore.render.gaussians import BASE_COLOUR

HIDDEN = 0.4  # of the median importance, at which the pull is halved
HUE_PULL, BRIGHTNESS_PULL = 0.5, 0.15  # of the way, in each frame


def pull_hidden_colours(dynamic: UVGaussians, pool: Pooling) -> None:
    """Move each master colour toward the mean of those around it, weighted by importance."""
    importance, colours = dynamic.table["importance"][:, None] + 1e-6, dynamic.table.values[:, BASE_COLOUR]
    gap = pool(importance * colours) / pool(importance) - colours
    brightness = gap.mean(1, keepdim=True)
    hidden = 1 / (1 + (importance / (HIDDEN * importance.median())) ** 2)
    colours += hidden * (HUE_PULL * (gap - brightness) + BRIGHTNESS_PULL * brightness)
