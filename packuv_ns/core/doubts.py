"""The pixels that a frame refits: those that changed, are still wrong or, at a keyframe, have drifted."""

from collections.abc import Sequence

import torch

from packuv_ns.core import audit
from packuv_ns.core.motion import Motion
from packuv_ns.core.scene import Scene
from packuv_ns.core.survey import Mask
from splatcore.targets import Target

PATIENCE = 3  # frames for which a changed pixel that is still wrong counts as changed


def doubted(scene: Scene, photos: Sequence[Target], motions: Sequence[Motion], keyframe: bool) -> list[Mask | None]:
    """For each camera, unless it has none."""
    masks = [motion.mask for motion in motions]
    unfinished = [(index, patience > 0) for index, patience in scene.unfinished.items()]
    for index, more in [*unfinished, *enumerate(audit.review(scene, photos) if keyframe else ())]:
        masks[index] = more if (mask := masks[index]) is None else mask | more
    return masks


def note_unfinished(scene: Scene, unexplained: Sequence[Mask], motions: Sequence[Motion]) -> None:
    """One frame's steps may not undo a large change, and the photos show it only once."""
    before, scene.unfinished = scene.unfinished, {}
    for index, (wrong, motion) in enumerate(zip(unexplained, motions, strict=True)):
        patience = before[index].clamp(min=1) - 1 if index in before else torch.zeros_like(wrong, dtype=torch.uint8)
        patience = wrong * (patience if motion.mask is None else patience.masked_fill(motion.mask, PATIENCE))
        if patience.any():
            scene.unfinished[index] = patience
