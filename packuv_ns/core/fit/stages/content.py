"""Stage 4: prune what has left the scene, and seed what has entered it."""

from collections.abc import Sequence

import torch

from packuv_ns.core.fit.clip import Frame
from packuv_ns.core.fit.scene.budget import prune_resting
from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.static_cache import StaticCache
from packuv_ns.core.fit.stages.changed_pixels import PixelMask, update_residual_masks
from packuv_ns.core.fit.stages.ghosts import prune_ghosts
from packuv_ns.core.fit.stages.new_content import seed_new_content
from packuv_ns.core.plan import KEYFRAME_EFFORT
from splatcore.train.targets import Target


def update_content(
    scene: VideoScene, frame: Frame, photos: Sequence[Target], masks: Sequence[PixelMask | None], keyframe: bool
) -> tuple[dict[int, StaticCache], int]:
    """Return the static cache of each camera that has anything to refit, and how many Gaussians were added."""
    if keyframe:
        prune_resting(scene)
    residuals = prune_ghosts(scene, photos, masks)
    update_residual_masks(scene, residuals.unexplained, frame.motions)

    generator, effort = torch.Generator().manual_seed(scene.plan.seed + frame.index), KEYFRAME_EFFORT if keyframe else 1
    new = seed_new_content(
        photos, residuals.unexplained, scene.near, scene.distance, scene.plan.sh_degree, generator, effort
    )
    scene.dynamic.add(new.rows)
    scene.assign_slots(reassign=keyframe)
    return residuals.caches, len(new)
