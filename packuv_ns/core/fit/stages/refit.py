"""Stage 5: training steps on the dynamic Gaussians, which draw only the tiles that changed."""

from collections.abc import Iterator, Mapping

from jaxtyping import Int
from torch import Tensor

from packuv_ns.core.fit.scene.budget import least_importance
from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.static_cache import StaticCache
from packuv_ns.core.fit.scene.step import measure_step
from packuv_ns.core.fit.scene.uv_gaussians import UVGaussians
from packuv_ns.core.motion.nodes import Nodes
from packuv_ns.core.plan import KEYFRAME_EFFORT
from splatcore.render.gaussians import MEANS, Gaussians
from splatcore.train.rates import Rates
from splatcore.train.schedule import decayed, shuffled
from splatcore.train.table import BETAS as ADAM_BETAS

# New Gaussians start furthest from right. A wide one that changes quickly makes a whole wall flicker.
NEW = Rates(position=(5e-4, 5e-5), scale=0.05, rotation=0.02, opacity=0.1, colour=0.035, final_share=0.2)
CARRIED = Rates(position=(1e-4, 3e-5), scale=0.03, rotation=0.01, opacity=0.1, colour=0.018, final_share=0.4)
WIDE = Rates(position=(1e-4, 3e-5), scale=0.007, rotation=0.003, opacity=0.04, colour=0.007, final_share=0.4)
FREE = Rates(position=(4e-4, 5e-5), scale=0.015, rotation=0.008, opacity=0.08, colour=0.015, final_share=0.2)
WIDER = 3.0  # times the median of the dynamic Gaussians' middle σ
NODE_RATES = (3e-4, 3e-5)  # scene distances, at the first and the last step
BETAS = (0.6, 0.99)  # Each camera comes only a few times in a frame, so a long momentum would overshoot.
GLIMPSE = 0.15  # pixels. Adam would take a whole step on the gradient of less, which is mostly noise.
UNSETTLING = 0.1  # of its neighbours being new gives a Gaussian the NEW rates
TURN_AT = 0.3  # of an ordinary frame's steps, by when the shifts show how each part has turned
EVENT, EVENT_EFFORT = 0.025, 2  # That share of the dynamic Gaussians being new calls for so many times the steps.
DENSIFY_AT = 0.4  # of an ordinary frame's steps; keyframes densify again after each such span
SPLIT_SHARE = 0.05  # of the dynamic Gaussians are split in a round, while the budget allows


def refit(
    scene: VideoScene, caches: Mapping[int, StaticCache], added: int, frame: int, keyframe: bool
) -> Iterator[Tensor]:
    """Take the frame's steps, and yield the loss of each. `added` is how many of the Gaussians are new."""
    plan, dynamic, active = scene.plan, scene.dynamic, list(caches)
    eventful = plan.nodes and added > EVENT * len(dynamic)
    wanted = max(plan.steps_for(keyframe), EVENT_EFFORT * plan.frame_steps * eventful)
    steps = wanted if len(dynamic) and active else 0
    rounds = _densification_steps(steps, round(DENSIFY_AT * plan.frame_steps * (1 + eventful)), len(active))
    paces = (NEW, CARRIED, WIDE) if plan.nodes else (NEW, FREE, FREE)
    columns, nodes = dynamic.table.values.shape[1], None
    if steps:
        first = Nodes.among(dynamic.table.values[:, MEANS].contiguous())
        dynamic.table.columns["pace"], nodes = _paces(dynamic, first), first if plan.nodes else None
    for step in range(steps):
        if step in rounds:
            dynamic.prune_unused(len(active), least_importance(scene))
            routine = max(0, min(round(SPLIT_SHARE * len(dynamic)), scene.budget - len(scene)))
            extra = added // min(len(rounds), KEYFRAME_EFFORT)
            among = dynamic.table["pace"] == 0 if plan.nodes and extra > routine else None
            dynamic.densify(min(routine + extra, scene.capacity - len(scene)), among)
            scene.assign_slots()
            if not len(dynamic):
                break
        if plan.nodes and step in rounds:
            nodes = Nodes.among(dynamic.table.values[:, MEANS].contiguous())
        if nodes is not None and step == round(TURN_AT * plan.frame_steps):
            carried = (dynamic.table["source"] > 0).float()
            dynamic.turn(carried[:, None] * nodes.turns(dynamic.table.values[:, MEANS], dynamic.shifts(), carried))
        index, progress = active[shuffled(step, len(active), plan.seed + frame)], step / steps
        subsampling = scene.refit_subsampling(caches[index].camera, frame + index + step // len(active), progress)
        result = measure_step(scene, index, caches[index].subsampled(subsampling))
        if nodes is not None:
            rate = decayed(*NODE_RATES, progress) * scene.distance * plan.lr_scales.position_lr_scale
            dynamic.table.values[:, MEANS] += nodes.step(result.gradient[:, MEANS], rate, BETAS)
        rates = (pace.at(progress, scene.distance, columns, plan.lr_scales) for pace in paces)
        dynamic.learn(result, *rates, betas=BETAS if plan.nodes else ADAM_BETAS, least=GLIMPSE * plan.nodes)
        yield result.loss
    dynamic.measure_importance(len(active))


def _paces(dynamic: UVGaussians, nodes: Nodes) -> Int[Tensor, "n"]:
    """Return 0 for the Gaussians that are new or among new ones, and otherwise 2 for the wide and 1 for the rest."""
    masters, new = Gaussians(dynamic.table.values), (dynamic.table["source"] == 0).float()[:, None]
    widths = masters.widths
    settled = (new + nodes.carry(nodes.mean(new)))[:, 0] < UNSETTLING
    return settled * (1 + (widths > WIDER * widths.median()).long())


def _densification_steps(steps: int, span: int, cameras: int) -> range:
    """Every camera must have had a step before each. In a large rig, that leaves fewer steps for the new halves."""
    interval = max(span, cameras, 1)
    return range(interval, steps - interval, interval) or range(interval, steps - span // 2, interval)
