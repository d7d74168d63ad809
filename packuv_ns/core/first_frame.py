"""Fitting the first frame from seeds, inside the UV grid."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from packuv_ns.core.atlas import Packing
from packuv_ns.core.cloud import Cloud
from packuv_ns.core.max_k import NO_SLOT
from packuv_ns.core.plan import Plan
from packuv_ns.core.quantizer import Quantizer
from packuv_ns.core.scene import Scene
from packuv_ns.core.uv_grid import UVGrid
from splatcore.backend import ACTIVE
from splatcore.errors import InputError
from splatcore.exposure import Exposure
from splatcore.photo import Photo, Points
from splatcore.rates import FROM_SEEDS
from splatcore.schedule import decayed, growth_rounds
from splatcore.seeding import seed
from splatcore.targets import schedule_targets

SEED_SHARE = 0.4  # of the budget
STEREO_PIXELS = 12_000
GAUSSIANS_PER_STEP = 45  # A short fit cannot make use of more.
SHORT_FIT = 1_500  # steps. Beyond it, the scene grows only as their square root, or each Gaussian would get no more.
EXPOSURE_RATES = (0.01, 0.001)


def budget(photos: Sequence[Photo], plan: Plan) -> int:
    pixels = max(photo.camera.lens.width * photo.camera.lens.height for photo in photos)
    useful = GAUSSIANS_PER_STEP * min(plan.first_frame_steps, (SHORT_FIT * plan.first_frame_steps) ** 0.5)
    return max(2_000, int(min(pixels, useful)))


def seed_scene(photos: Sequence[Photo], points: Points | None, plan: Plan, device: torch.device) -> Scene:
    if plan.labels == "union" and ACTIVE[device.type] == "gsplat":  # It draws nothing as faint as the test needs.
        raise InputError("--labels union needs the triton or the numba rasterizer.")
    count = budget(photos, plan)
    seeds = seed(photos, points, int(SEED_SHARE * count), STEREO_PIXELS, device)
    start = seeds.spheres(plan.sh_degree)
    quantizer = Quantizer.around([photo.camera for photo in photos], seeds.positions, seeds.distance, plan.sh_degree)
    packing = Packing(quantizer, UVGrid.fitted(quantizer.encode(start.rows), count, plan.grid_side))
    cloud = Cloud(packing, Cloud.rows(packing, start.rows.to(device)), plan.lpo)
    scene = Scene(cloud, Exposure(len(photos), device), seeds.distance, seeds.near, count, plan.uv_fitting)
    scene.cloud.prune()
    scene.settle()
    scene.seeds = len(scene)
    return scene


def fit_first_frame(scene: Scene, photos: Sequence[Photo], plan: Plan, start: int = 0) -> Iterator[Tensor]:
    """Yields the loss of each step from `start` on."""
    steps, cloud = plan.first_frame_steps, scene.cloud
    rounds = growth_rounds(steps, len(photos), scene.seeds, scene.budget)
    for step, (index, target) in enumerate(schedule_targets(photos, steps, plan.seed, scene.device, start), start):
        if step in rounds:
            cloud.prune_unused(len(photos))
            cloud.grow(rounds[step] - len(cloud))
            cloud.table["slot"].fill_(NO_SLOT)  # Nothing is stored yet, so every cell can be ranked afresh.
            scene.settle()
        rates = FROM_SEEDS.at(step / steps, scene.distance, cloud.table.values.shape[1])
        lattice = scene.to_fit(target.camera, index + step // len(photos), step / steps)
        yield scene.step(index, target.thinned(lattice), rates, decayed(*EXPOSURE_RATES, step / steps))
    cloud.measure_presence(len(photos))
    cloud.table["added"].zero_()
