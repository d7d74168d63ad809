"""How many Gaussians a scene gets, and the pruning that keeps it to that number over a clip of any length."""

import torch

from packuv_ns.core.fit.scene.scene import HEADROOM, VideoScene
from packuv_ns.core.fit.scene.uv_gaussians import MIN_IMPORTANCE
from packuv_ns.core.plan import VideoPlan
from splatcore.init.survey import Survey
from splatcore.render.gaussians import row_width
from splatcore.train.options import FEWEST, Demand
from splatcore.train.sizing import affordable, size

PAPER_BUDGET = 300_000
KEYFRAME_SIZE = 1.1  # times the budget: what a keyframe prunes down to
MOST_PRUNED = 0.35  # of the added Gaussians that have come to rest, at one keyframe
CROWDED_IMPORTANCE = 0.5  # pixels a camera


def budget_and_steps(survey: Survey, plan: VideoPlan) -> tuple[int, int]:
    """Return the scene's budget of Gaussians, and its first frame's steps."""
    most = int((plan.max_gaussians or affordable(row_width(plan.sh_degree), survey.device)) / HEADROOM)
    if plan.density is None:
        pixels = max(photo.pixels.size // 3 for photo in survey.photos)
        return min(max(pixels, FEWEST), PAPER_BUDGET, most), plan.first_frame_steps
    demand = Demand(plan.first_frame_steps, plan.density, plan.detail_pixels)
    return size(survey, demand, most, None if plan.own_steps else plan.first_frame_steps)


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
