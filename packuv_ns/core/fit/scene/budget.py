"""How many Gaussians a scene gets, and the pruning that keeps it to that number over a clip of any length."""

from collections.abc import Sequence

import torch

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.uv_gaussians import MIN_IMPORTANCE
from packuv_ns.core.plan import VideoPlan
from splatcore.cameras.photo import Photo

GAUSSIANS_PER_STEP = 45  # A short fit cannot make use of more.
SHORT_FIT = 1_500  # steps. Beyond it, the scene grows only as their square root, or each Gaussian would get no more.
KEYFRAME_SIZE = 1.1  # times the budget: what a keyframe prunes down to
MOST_PRUNED = 0.35  # of the added Gaussians that have come to rest, at one keyframe
CROWDED_IMPORTANCE = 0.5  # pixels a camera


def budget(photos: Sequence[Photo], plan: VideoPlan) -> int:
    """Return as many Gaussians as the first frame's steps can fit, but at most one for each pixel of a photo."""
    pixels = max(photo.camera.lens.width * photo.camera.lens.height for photo in photos)
    useful = GAUSSIANS_PER_STEP * min(plan.first_frame_steps, (SHORT_FIT * plan.first_frame_steps) ** 0.5)
    return max(2_000, int(min(pixels, useful)))


def least_importance(scene: VideoScene) -> float:
    """Return the importance that a dynamic Gaussian needs to be kept. It rises as the scene nears its capacity."""
    crowding = min(max((len(scene) - scene.budget) / (scene.capacity - scene.budget), 0), 1)
    return MIN_IMPORTANCE + crowding * CROWDED_IMPORTANCE * len(scene.exposure.table)


def prune_resting(scene: VideoScene) -> None:
    """Prune the least important static Gaussians that later frames added, or they would crowd out what moves."""
    frozen = scene.frozen
    count = min(len(scene) - round(KEYFRAME_SIZE * scene.budget), round(MOST_PRUNED * int(frozen["added"].sum())))
    dropped = frozen["importance"].where(frozen["added"], torch.inf).topk(max(count, 0), largest=False).indices
    scene.frozen = frozen.select(torch.ones_like(frozen["added"]).index_fill_(0, dropped, False))


def prune_to_capacity(scene: VideoScene) -> None:
    """Prune the dynamic Gaussians that are faint or get no slot, and then the least important until the frame fits."""
    dynamic = scene.dynamic
    dynamic.prune()
    scene.assign_slots()
    if len(scene) > scene.capacity:
        kept = dynamic.table["importance"].topk(scene.capacity - len(scene.frozen)).indices
        dynamic.table = dynamic.table.select(kept)
