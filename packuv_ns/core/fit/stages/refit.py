"""Stage 5: training steps on the dynamic Gaussians, which draw only the tiles that changed."""

from collections.abc import Iterator, Mapping

from torch import Tensor

from packuv_ns.core.fit.scene.budget import least_importance
from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.static_cache import StaticCache
from packuv_ns.core.fit.scene.step import train_step
from packuv_ns.core.plan import KEYFRAME_EFFORT
from splatcore.train.rates import Rates
from splatcore.train.schedule import shuffled

# Tracked Gaussians start close to right, and new ones do not. A frame's rates lie between the two.
TRACKED = Rates(position=(4e-4, 5e-5), scale=0.015, rotation=0.008, opacity=0.08, colour=0.015, final_share=0.2)
NEW = Rates(position=(5e-4, 5e-5), scale=0.05, rotation=0.02, opacity=0.1, colour=0.035, final_share=0.2)
NEW_SHARE = 0.05  # of the dynamic Gaussians being new calls for the NEW rates in full
DENSIFY_AT = 0.4  # of an ordinary frame's steps; keyframes densify again after each such span
SPLIT_SHARE = 0.05  # of the dynamic Gaussians are split in a round, while the budget allows


def refit(
    scene: VideoScene, caches: Mapping[int, StaticCache], added: int, frame: int, keyframe: bool
) -> Iterator[Tensor]:
    """Take the frame's steps, and yield the loss of each. `added` is how many of the Gaussians are new."""
    plan, dynamic, active = scene.plan, scene.dynamic, list(caches)
    steps = plan.steps_for(keyframe) if len(dynamic) and active else 0
    rounds = _densification_steps(steps, round(DENSIFY_AT * plan.frame_steps), len(active))
    newness, columns = min(1, added / max(NEW_SHARE * len(dynamic), 1)), dynamic.table.values.shape[1]
    for step in range(steps):
        if step in rounds:
            dynamic.prune_unused(len(active), least_importance(scene))
            routine = max(0, min(round(SPLIT_SHARE * len(dynamic)), scene.budget - len(scene)))
            dynamic.densify(min(routine + added // min(len(rounds), KEYFRAME_EFFORT), scene.capacity - len(scene)))
            scene.assign_slots()
        index = active[shuffled(step, len(active), plan.seed + frame)]
        tracked, new = (rates.at(step / steps, scene.distance, columns, plan.lr_scales) for rates in (TRACKED, NEW))
        subsampling = scene.fit_subsampling(caches[index].camera, frame + index + step // len(active), step / steps)
        yield train_step(scene, index, caches[index].subsampled(subsampling), tracked.lerp(new, newness))
    dynamic.measure_importance(len(active))


def _densification_steps(steps: int, span: int, cameras: int) -> range:
    """Every camera must have had a step before each. In a large rig, that leaves fewer steps for the new halves."""
    interval = max(span, cameras, 1)
    return range(interval, steps - interval, interval) or range(interval, steps - span // 2, interval)
