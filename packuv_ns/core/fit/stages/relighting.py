"""Carries a change of the lighting onto the Gaussians' colours, before anything else is made to explain it.

Each colour is multiplied by Σ w · photo / Σ w · render, where w is the Gaussian's blending weight, over all cameras.
Otherwise every relit pixel looks like new content, and the steps smear the geometry to brighten or darken it.
"""

from collections.abc import Sequence

import torch

from packuv_ns.core.fit.scene.scene import VideoScene
from splatcore.render.rasterizer import gather, rasterize
from splatcore.train.targets import Target

PRIOR = 0.01  # of a white pixel, added to both sums, so that what no camera sees keeps its colour
MAX_GAIN = 8  # Out of the dark, a colour is mostly noise.


def relight(scene: VideoScene, photos: Sequence[Target]) -> None:
    """Scale the colours of the dynamic Gaussians to match the photos."""
    gaussians = scene.gaussians()
    wanted, shown = torch.full((2, len(gaussians), 3), PRIOR, device=scene.device)
    for index, whole in enumerate(photos):
        photo = whole.subsampled(scene.coarse_subsampling(whole.camera))
        splats, lens = photo.subsampling.splats(scene.project(gaussians, photo.camera)), photo.subsampling.lens
        rendered, fitted = scene.exposed(rasterize(splats, lens).rgb, index).clamp(0, 1), photo.weights() > 0
        wanted += gather(splats, lens, fitted * photo.rgb()).colour
        shown += gather(splats, lens, fitted * rendered).colour
    scene.dynamic.scale_colours((wanted / shown)[len(scene.frozen) :].clamp(max=MAX_GAIN))
