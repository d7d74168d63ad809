"""How well the scene matches the training photos, and where it has drifted from them since earlier keyframes."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Bool
from torch import Tensor
from torch.nn.functional import avg_pool2d

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.uv_gaussians import MIN_IMPORTANCE
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import Splats
from splatcore.render.rasterizer import gather, rasterize
from splatcore.train.targets import Target

SCORED_CAMERAS = 3
WORSE = 8  # of 255, than the best that a pixel has been
DENOISE = 5  # pixels
FADING = 0.25  # of a hidden Gaussian's importance outlasts a keyframe


def _difference(scene: VideoScene, splats: Splats, index: int, photo: Target) -> Tensor:
    rgb = rasterize(photo.subsampling.splats(splats), photo.subsampling.lens).rgb
    return scene.exposed(rgb, index).clamp_(0, 1).sub_(photo.rgb())


def training_psnr(scene: VideoScene, gaussians: Gaussians, photos: Sequence[Target]) -> float:
    """Return the PSNR of a few training cameras, over the same pixels in every frame."""
    errors, weights = [], []
    for index in np.unique(np.arange(SCORED_CAMERAS) * len(photos) // SCORED_CAMERAS).tolist():
        photo = photos[index].subsampled(scene.fit_subsampling(photos[index].camera))
        splats, weight = scene.project(gaussians, photo.camera), photo.weights()
        errors.append((_difference(scene, splats, index, photo).square_().mean(0) * weight).sum())
        weights.append(weight.sum())
    return float(-10 * (torch.stack(errors).sum() / torch.stack(weights).sum().clamp(min=1)).clamp(min=1e-10).log10())


def review_drift(scene: VideoScene, photos: Sequence[Target]) -> list[Bool[Tensor, "height width"]]:
    """At a keyframe, return each camera's pixels whose smoothed error is over WORSE above the least that it has been.

    Those that were always poor are left alone, since refitting them would only make walls flicker. A scene that has
    outgrown its budget also loses the Gaussians that have long been hidden.
    """
    gaussians, table, masks = scene.gaussians(), scene.dynamic.table, []
    crowded, coverage = len(scene) > scene.budget, torch.zeros_like(table["importance"])
    for index, photo in enumerate(photos):
        splats = scene.project(gaussians, photo.camera)
        difference = _difference(scene, splats, index, photo)
        error = difference.abs().amax(0) * (photo.weights() > 0)
        now = (255 * avg_pool2d(error[None], DENOISE, 1, DENOISE // 2)[0]).byte()
        best = scene.best_errors[index] = torch.minimum(scene.best_errors.get(index, now), now)
        masks.append(now - best > WORSE)
        if crowded:
            coverage += gather(splats, photo.camera.lens, difference).coverage
    if crowded:
        table.columns["importance"] = torch.maximum(FADING * table["importance"], coverage)
        scene.dynamic.table = table.select(table["importance"] > MIN_IMPORTANCE)
    return masks
