"""How well the scene matches the training photos, and where it has drifted from them since earlier keyframes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Bool
from torch import Tensor
from torch.nn.functional import avg_pool2d

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.uv_gaussians import MIN_IMPORTANCE
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import Picture
from splatcore.render.projection import Splats
from splatcore.render.rasterizer import gather, rasterize
from splatcore.train.targets import Target

SCORED_CAMERAS = 3
WORSE = 8  # of 255, than the best that a pixel has been
DENOISE = 5  # pixels
FADING = 0.25  # of a hidden Gaussian's importance outlasts a keyframe


def _recorded(scene: VideoScene, splats: Splats, index: int, photo: Target) -> Picture:
    """Draw the photo's pixels as its camera would have recorded them."""
    picture = rasterize(photo.subsampling.splats(splats), photo.subsampling.lens)
    return replace(picture, rgb=scene.exposed(picture.rgb, index).clamp_(0, 1))


def training_psnr(scene: VideoScene, gaussians: Gaussians, photos: Sequence[Target]) -> float:
    """Return the PSNR of a few training cameras, over the same pixels in every frame."""
    errors, weights, cameras = [], [], [index for index, photo in enumerate(photos) if not photo.absent]
    for index in np.unique(np.take(cameras, np.arange(SCORED_CAMERAS) * len(cameras) // SCORED_CAMERAS)).tolist():
        photo = photos[index].subsampled(scene.fit_subsampling(photos[index].camera))
        splats, weight = scene.project(gaussians, photo.camera), photo.weights()
        errors.append((_recorded(scene, splats, index, photo).rgb.sub_(photo.rgb()).square_().mean(0) * weight).sum())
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
        picture, counted = _recorded(scene, splats, index, photo), photo.weights() > 0
        error = photo.error(picture.rgb, picture.alpha) * counted
        error, share = avg_pool2d(torch.stack([error, counted.float()]), DENOISE, 1, DENOISE // 2)
        # What is masked at this keyframe has no error, but may count at the next.
        now = (255 * error).byte().masked_fill(share == 0, 255)
        best = scene.best_errors[index] = torch.minimum(scene.best_errors.get(index, now), now)
        masks.append((now - best > WORSE) & (share > 0))
        if crowded:
            coverage += gather(splats, photo.camera.lens, picture.rgb - photo.rgb()).coverage
    if crowded:
        table.columns["importance"] = torch.maximum(FADING * table["importance"], coverage)
        scene.dynamic.table = table.select(table["importance"] > MIN_IMPORTANCE)
    return masks
