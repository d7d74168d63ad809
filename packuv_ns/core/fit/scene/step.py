"""One PackUV training step. Its loss is share · (photometric + alpha + depth) + regularizers.

The share is that of the picture which the step draws, so a pixel counts alike in a window and in the whole.
"""

from functools import partial

from torch import Tensor

from packuv_ns.core.fit.scene.depth_loss import depth_loss
from packuv_ns.core.fit.scene.regularizers import regularizers
from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.static_cache import StaticCache
from splatcore.render.gaussians import VIEW_COLOUR
from splatcore.train.step import Step, StepResult, differentiate
from splatcore.train.targets import Target


def measure_step(scene: VideoScene, index: int, view: Target | StaticCache, exposure_rate: float = 0) -> StepResult:
    """Return the dynamic Gaussians' gradient for camera `index`'s photo, or for the changed part of it."""
    target, share = (view.target, view.share) if isinstance(view, StaticCache) else (view, 1)
    weights, exposure = scene.plan.weights, scene.exposure.of(index).requires_grad_(exposure_rate > 0)
    gaussians = scene.dynamic.gaussians()
    # A leaf of its own, so that the regularizers' gradient need not be as wide as all the harmonics.
    shapes = gaussians.rows[:, : VIEW_COLOUR.start].detach().requires_grad_()

    def loss(step: Step) -> Tensor:
        error = target.loss(step.picture.rgb, weights.ssim_weight, alpha=step.picture.alpha)
        if target.depth is not None:
            error = error + weights.depth_weight * depth_loss(step.picture, target.depth, target.weights())
        if scene.runtime.loss is not None:
            error = error + scene.runtime.loss(step)
        return share * error + regularizers(shapes, scene.distance, step.splats.tiles, view.camera.lens, weights)

    project = partial(scene.project, camera=view.camera)
    result = differentiate(gaussians, project, target, loss, exposure, view.draw)
    if shapes.grad is not None:
        result.gradient[:, : VIEW_COLOUR.start] += shapes.grad
    if exposure.grad is not None:
        scene.exposure.learn(index, exposure.grad, exposure_rate)
    scene.total_loss += result.loss
    return result
