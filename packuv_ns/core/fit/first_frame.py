"""The first frame: seed Gaussians inside the UV grid, then fit and densify them as 3DGS does."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from packuv_ns.core.fit.scene.budget import budget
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
from splatcore.init.seeding import Seeds, seed
from splatcore.train.exposure import Exposure
from splatcore.train.rates import FROM_SEEDS
from splatcore.train.schedule import decayed, growth_rounds
from splatcore.train.targets import schedule_targets

SEED_SHARE = 0.4  # of the budget
STEREO_PIXELS = 12_000
EXPOSURE_RATES = (0.01, 0.001)  # at the first and the last step


def seed_scene(photos: Sequence[Photo], points: Points | None, plan: VideoPlan, runtime: Runtime) -> VideoScene:
    """Return a scene of spheres at the seed points, with a quantizer and a UV grid that are fitted to them."""
    count, device = budget(photos, plan), runtime.device
    seeds = _seeds(photos, points, count, device)
    start = seeds.spheres(plan.sh_degree)
    quantizer = Quantizer.around([photo.camera for photo in photos], seeds.positions, seeds.distance, plan.sh_degree)
    packing = Packing(quantizer, UVGrid.fitted(quantizer.encode(start.rows), count, plan.grid_side))
    dynamic = UVGaussians(packing, UVGaussians.rows(packing, start.rows.to(device)), plan.lpo)
    scene = VideoScene(plan, runtime, dynamic, Exposure(len(photos), device), seeds.distance, seeds.near, count)
    _place_seeds(scene)
    return scene


def reseed(scene: VideoScene, photos: Sequence[Photo], points: Points | None) -> None:
    """Replace all Gaussians by seeds, within the ranges and the grid that the file already has."""
    seeds = _seeds(photos, points, scene.budget, scene.device)
    dynamic, rows = scene.dynamic, seeds.spheres(scene.plan.sh_degree).rows.to(scene.device)
    dynamic.table, scene.exposure = UVGaussians.rows(dynamic.packing, rows), Exposure(len(photos), scene.device)
    scene.frozen, scene.best_errors, scene.residual_masks = dynamic.table.emptied(), {}, {}
    dynamic.reset_stats()
    _place_seeds(scene)


def _seeds(photos: Sequence[Photo], points: Points | None, budget: int, device: torch.device) -> Seeds:
    return seed([photos[index] for index in present(photos)], points, int(SEED_SHARE * budget), STEREO_PIXELS, device)


def _place_seeds(scene: VideoScene) -> None:
    scene.dynamic.prune()
    scene.assign_slots()
    scene.seeds = len(scene)


def fit_first_frame(scene: VideoScene, photos: Sequence[Photo], start: int = 0) -> Iterator[Tensor]:
    """Take the steps from number `start` on, and yield the loss of each."""
    plan, dynamic, steps = scene.plan, scene.dynamic, scene.plan.first_frame_steps
    cameras = present(photos)
    photos = [photos[index] for index in cameras]
    rounds = growth_rounds(steps, len(photos), scene.seeds, scene.budget)
    for step, (index, target) in enumerate(schedule_targets(photos, steps, plan.seed, scene.device, start), start):
        if step in rounds:
            dynamic.prune_unused(len(photos))
            dynamic.densify(rounds[step] - len(dynamic))
            dynamic.table["slot"].fill_(NO_SLOT)  # Nothing is stored yet, so every cell can be ranked afresh.
            scene.assign_slots()
        rates = FROM_SEEDS.at(step / steps, scene.distance, dynamic.table.values.shape[1], plan.lr_scales)
        exposure_rate = decayed(*EXPOSURE_RATES, step / steps) * plan.lr_scales.exposure_lr_scale
        subsampling = scene.fit_subsampling(target.camera, index + step // len(photos), step / steps)
        result = measure_step(scene, cameras[index], target.subsampled(subsampling), exposure_rate)
        dynamic.learn(result, rates)
        yield result.loss
    dynamic.measure_importance(len(photos))
    dynamic.table["added"].zero_()
