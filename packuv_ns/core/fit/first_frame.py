"""The first frame: seed Gaussians inside the UV grid, then fit and densify them as 3DGS does."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from packuv_ns.core.fit.scene.budget import budget_and_steps
from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.step import measure_step
from packuv_ns.core.fit.scene.uv_gaussians import UVGaussians
from packuv_ns.core.plan import VideoPlan
from packuv_ns.core.runtime import Runtime
from packuv_ns.core.uv.atlas import Packing
from packuv_ns.core.uv.grid import UVGrid
from packuv_ns.core.uv.low_precision import Quantizer
from packuv_ns.core.uv.max_k import NO_SLOT
from splatcore.cameras.photo import Photo, Points, present
from splatcore.init.seeding import seed
from splatcore.init.survey import Survey
from splatcore.train.course import BETAS, STAGES, Course, wanting
from splatcore.train.exposure import Exposure
from splatcore.train.rates import FROM_SEEDS
from splatcore.train.schedule import decayed
from splatcore.train.targets import schedule_targets

SEED_SHARE = 0.25  # of the budget
LPO_FROM = 0.85  # of the steps. The paper's effort has it from the first.
STEREO_PIXELS = 12_000
EXPOSURE_RATES = (0.01, 0.001)  # at the first and the last step


def seed_scene(photos: Sequence[Photo], points: Points | None, plan: VideoPlan, runtime: Runtime) -> VideoScene:
    """Return a scene of spheres at the seed points, with a quantizer and a UV grid that are fitted to them."""
    device = runtime.device
    survey = _survey(photos, points, device)
    budget, steps = budget_and_steps(survey, plan)
    seeds = seed(survey, int(SEED_SHARE * budget), STEREO_PIXELS)
    start = seeds.spheres()
    quantizer = Quantizer.around([photo.camera for photo in photos], seeds.positions, seeds.distance, plan.sh_degree)
    packing = Packing(quantizer, UVGrid.fitted(quantizer.encode(start.rows), budget, plan.grid_side))
    dynamic = UVGaussians(packing, UVGaussians.rows(packing, start.rows.to(device)), plan.lpo)
    exposure = Exposure(len(photos), device)
    scene = VideoScene(plan, runtime, dynamic, exposure, seeds.distance, seeds.near, budget, steps=steps)
    _place_seeds(scene)
    return scene


def reseed(scene: VideoScene, photos: Sequence[Photo], points: Points | None) -> None:
    """Replace all Gaussians by seeds, within the ranges and the grid that the file already has."""
    seeds = seed(_survey(photos, points, scene.device), int(SEED_SHARE * scene.budget), STEREO_PIXELS)
    dynamic, rows = scene.dynamic, seeds.spheres().rows.to(scene.device)
    dynamic.table, scene.exposure = UVGaussians.rows(dynamic.packing, rows), Exposure(len(photos), scene.device)
    scene.frozen, scene.best_errors, scene.residual_masks = dynamic.table.emptied(), {}, {}
    dynamic.reset_stats()
    _place_seeds(scene)


def _survey(photos: Sequence[Photo], points: Points | None, device: torch.device) -> Survey:
    return Survey.of([photos[index] for index in present(photos)], points, device)


def _place_seeds(scene: VideoScene) -> None:
    scene.dynamic.prune()
    scene.assign_slots()
    scene.seeds = len(scene)


def fit_first_frame(scene: VideoScene, photos: Sequence[Photo], start: int = 0) -> Iterator[Tensor]:
    """Take the steps from number `start` on, and yield the loss of each."""
    plan, dynamic, steps = scene.plan, scene.dynamic, scene.steps
    cameras = present(photos)
    photos = [photos[index] for index in cameras]
    course = Course(steps, len(photos), scene.seeds, scene.budget, plan.sh_degree)
    lpo_from = 0 if plan.density is None else int(LPO_FROM * steps)
    targets = schedule_targets(photos, steps, plan.seed, scene.device, start, STAGES)
    for step, (index, whole) in enumerate(targets, start):
        if step in course.rounds:
            dynamic.quantize()
            dynamic.prune_unused(len(photos))
            dynamic.densify(course.rounds[step] - len(dynamic), wanting(dynamic.table))
            dynamic.table["slot"].fill_(NO_SLOT)  # Nothing is stored yet, so every cell can be ranked afresh.
            scene.assign_slots()
        if course.before(step, dynamic.table) or step == lpo_from:
            dynamic.quantize()
            scene.frozen = dynamic.table.emptied()
        dynamic.settling = step >= lpo_from
        rates = FROM_SEEDS.at(step / steps, scene.distance, dynamic.table.values.shape[1], plan.lr_scales)
        exposure_rate = decayed(*EXPOSURE_RATES, step / steps) * plan.lr_scales.exposure_lr_scale
        target = whole.subsampled(scene.fit_subsampling(whole.camera, index + step // len(photos), step / steps))
        result = measure_step(scene, cameras[index], target, exposure_rate * (not target.loose))
        course.observe(step, dynamic.table, result)
        dynamic.learn(result, rates, betas=BETAS)
        yield result.loss
    dynamic.measure_importance(len(photos))
    dynamic.table["added"].zero_()
    dynamic.table.columns.pop("glossy", None)
