"""Stage 1: the pixels that a frame refits.

They are the union of each camera's motion mask, its residual mask of pixels that changed lately and are still wrong
and, at a keyframe, the pixels that have drifted.
"""

from collections.abc import Sequence

import torch
from jaxtyping import Bool
from torch import Tensor

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.stages.drift import review_drift
from packuv_ns.core.motion.masks import Motion
from splatcore.train.targets import Target

PixelMask = Bool[Tensor, "height width"]
RESIDUAL_FRAMES = 3  # for which a changed pixel that is still wrong counts as changed


def changed_pixels(
    scene: VideoScene, photos: Sequence[Target], motions: Sequence[Motion], keyframe: bool
) -> list[PixelMask | None]:
    """Return a mask for each camera, or None for one that saw no change or is absent."""
    masks = [motion.mask for motion in motions]
    residual = [(index, frames_left > 0) for index, frames_left in scene.residual_masks.items()]
    for index, more in [*residual, *enumerate(review_drift(scene, photos) if keyframe else ())]:
        masks[index] = more if (mask := masks[index]) is None else mask | more
    return [None if photo.absent else mask for photo, mask in zip(photos, masks, strict=True)]


def update_residual_masks(scene: VideoScene, unexplained: Sequence[PixelMask], motions: Sequence[Motion]) -> None:
    """Keep the changed pixels that are still wrong for the next frames.

    One frame's steps may not undo a large change, and the motion mask shows it only once.
    """
    before, scene.residual_masks = scene.residual_masks, {}
    for index, (wrong, motion) in enumerate(zip(unexplained, motions, strict=True)):
        left = before[index].clamp(min=1) - 1 if index in before else torch.zeros_like(wrong, dtype=torch.uint8)
        left = wrong * (left if motion.mask is None else left.masked_fill(motion.mask, RESIDUAL_FRAMES))
        if left.any():
            scene.residual_masks[index] = left
