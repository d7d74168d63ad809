"""Carries a change of the lighting onto the Gaussians' colours, before anything else is made to explain it.

Each colour is multiplied by Σ w · photo / Σ w · render, where w is the Gaussian's blending weight, over all cameras.
Otherwise every relit pixel looks like new content, and the steps smear the geometry to brighten or darken it.
"""

from collections.abc import Sequence

import torch

from packuv_ns.core.scene import Scene
from splatcore.projection import project
from splatcore.rasterizer import gather, rasterize
from splatcore.targets import Target

PRIOR = 0.01  # of a white pixel, added to both sums, so that what no camera sees keeps its colour
MAX_GAIN = 8  # Out of the dark, a colour is mostly noise.


def relight(scene: Scene, photos: Sequence[Target]) -> None:
    """Changes only the dynamic Gaussians."""
    gaussians = scene.gaussians()
    wanted, shown = torch.full((2, len(gaussians), 3), PRIOR, device=scene.device)
    for index, whole in enumerate(photos):
        photo = whole.thinned(scene.to_survey(whole.camera))
        splats, lens = photo.lattice.splats(project(gaussians, photo.camera, scene.near)), photo.lattice.lens
        rendered, fitted = scene.exposed(rasterize(splats, lens).rgb, index).clamp(0, 1), photo.weights() > 0
        wanted += gather(splats, lens, fitted * photo.rgb()).colour
        shown += gather(splats, lens, fitted * rendered).colour
    scene.cloud.scale_colours((wanted / shown)[len(scene.frozen) :].clamp(max=MAX_GAIN))
