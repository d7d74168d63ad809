"""Refining a frame from an earlier one: label, move, carve, spawn, and fit only what changed."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from packuv_ns.core.doubts import doubted, note_unfinished
from packuv_ns.core.motion import Motion
from packuv_ns.core.plan import KEYFRAME_EFFORT, Plan
from packuv_ns.core.relighting import relight
from packuv_ns.core.report import Cause
from packuv_ns.core.scene import Scene
from packuv_ns.core.spawn import spawn
from packuv_ns.core.survey import Survey
from packuv_ns.core.tracking import label_and_move
from packuv_ns.core.trails import trails
from splatcore.rates import Rates
from splatcore.schedule import shuffled
from splatcore.targets import Target

TRACKED = Rates(position=(4e-4, 5e-5), scale=0.015, rotation=0.008, opacity=0.08, colour=0.015, final_share=0.2)
FRESH = Rates(position=(5e-4, 5e-5), scale=0.05, rotation=0.02, opacity=0.1, colour=0.035, final_share=0.2)
FRESH_SHARE = 0.05  # of the dynamic Gaussians being new calls for the FRESH rates in full
GROWTH_AT = 0.4  # of an ordinary frame's steps; keyframes grow again after each such span
TURNOVER = 0.05  # of the dynamic Gaussians are split in a round, while the budget allows


def refine_frame(
    scene: Scene, photos: Sequence[Target], motions: Sequence[Motion], plan: Plan, frame: int, cause: Cause | None
) -> Iterator[Tensor]:
    """Yields each step's loss. The static Gaussians are left frozen."""
    cameras, cloud, keyframe = [photo.camera for photo in photos], scene.cloud, cause is not None
    masks = doubted(scene, photos, motions, keyframe)
    label_and_move(scene, cameras, masks, motions, plan.labels)
    if cause == "appearance":
        relight(scene, photos)
    if keyframe:
        scene.shed()
    survey = Survey.of(scene, photos, masks)
    cloud.table = cloud.table.select(~trails(cloud.gaussians().means, cameras, survey.clear))
    note_unfinished(scene, survey.unexplained, motions)
    generator, effort = torch.Generator().manual_seed(plan.seed + frame), KEYFRAME_EFFORT if keyframe else 1
    newcomers = spawn(photos, survey.unexplained, scene.near, scene.distance, plan.sh_degree, generator, effort)
    cloud.add(newcomers.rows)
    scene.settle(rehome=keyframe)

    active = list(survey.backdrops)
    steps = plan.steps_for(keyframe) if len(cloud) and active else 0
    rounds = _growth_rounds(steps, round(GROWTH_AT * plan.frame_steps), len(active))
    freshness = min(1, len(newcomers) / max(FRESH_SHARE * len(cloud), 1))
    for step in range(steps):
        if step in rounds:
            cloud.prune_unused(len(active), scene.least_presence)
            routine = max(0, min(round(TURNOVER * len(cloud)), scene.budget - len(scene)))
            cloud.grow(min(routine + len(newcomers) // min(len(rounds), KEYFRAME_EFFORT), scene.capacity - len(scene)))
            scene.settle()
        index = active[shuffled(step, len(active), plan.seed + frame)]
        calm, bold = (both.at(step / steps, scene.distance, cloud.table.values.shape[1]) for both in (TRACKED, FRESH))
        lattice = scene.to_fit(cameras[index], frame + index + step // len(active), step / steps)
        yield scene.step(index, survey.backdrops[index].thinned(lattice), calm.lerp(bold, freshness))
    cloud.measure_presence(len(active))


def _growth_rounds(steps: int, span: int, cameras: int) -> range:
    """Every camera must have had a step before a round. In a large rig, that leaves fewer for the new halves."""
    interval = max(span, cameras, 1)
    return range(interval, steps - interval, interval) or range(interval, steps - span // 2, interval)
