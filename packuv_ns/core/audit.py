"""How well the scene matches the training photos, and where it has drifted from them."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Bool
from torch import Tensor
from torch.nn.functional import avg_pool2d

from packuv_ns.core.cloud import MIN_PRESENCE
from packuv_ns.core.scene import Scene
from splatcore.gaussians import Gaussians
from splatcore.projection import Splats, project
from splatcore.rasterizer import gather, rasterize
from splatcore.targets import Target

SCORED_CAMERAS = 3
WORSE = 8  # of 255, than the best that a pixel has been
DENOISE = 5  # pixels
FADING = 0.25  # of a hidden Gaussian's presence outlasts a keyframe


def _difference(scene: Scene, splats: Splats, index: int, photo: Target) -> Tensor:
    rgb = rasterize(photo.lattice.splats(splats), photo.lattice.lens).rgb
    return scene.exposed(rgb, index).clamp_(0, 1).sub_(photo.rgb())


def training_psnr(scene: Scene, gaussians: Gaussians, photos: Sequence[Target]) -> float:
    """Over the same pixels of a few cameras in every frame."""
    errors, weights = [], []
    for index in np.unique(np.arange(SCORED_CAMERAS) * len(photos) // SCORED_CAMERAS).tolist():
        photo = photos[index].thinned(scene.to_fit(photos[index].camera))
        splats, weight = project(gaussians, photo.camera, scene.near), photo.weights()
        errors.append((_difference(scene, splats, index, photo).square_().mean(0) * weight).sum())
        weights.append(weight.sum())
    return float(-10 * (torch.stack(errors).sum() / torch.stack(weights).sum().clamp(min=1)).clamp(min=1e-10).log10())


def review(scene: Scene, photos: Sequence[Target]) -> list[Bool[Tensor, "height width"]]:
    """At a keyframe: each camera's pixels that are clearly worse than they have been.

    Those that were always poor are left alone, since refitting them would only make walls flicker.
    A scene that has outgrown its budget also loses the Gaussians that have long been hidden.
    """
    gaussians, table, masks = scene.gaussians(), scene.cloud.table, []
    crowded, coverage = len(scene) > scene.budget, torch.zeros_like(table["presence"])
    for index, photo in enumerate(photos):
        splats = project(gaussians, photo.camera, scene.near)
        difference = _difference(scene, splats, index, photo)
        error = difference.abs().amax(0) * (photo.weights() > 0)
        now = (255 * avg_pool2d(error[None], DENOISE, 1, DENOISE // 2)[0]).byte()
        best = scene.best_errors[index] = torch.minimum(scene.best_errors.get(index, now), now)
        masks.append(now - best > WORSE)
        if crowded:
            coverage += gather(splats, photo.camera.lens, difference).coverage
    if crowded:
        table.columns["presence"] = torch.maximum(FADING * table["presence"], coverage)
        scene.cloud.table = table.select(table["presence"] > MIN_PRESENCE)
    return masks
