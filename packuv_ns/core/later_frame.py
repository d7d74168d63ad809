"""Refining a frame from the one before: label, move, spawn, and fit only what changed."""

from collections.abc import Iterator, Sequence

import torch
from jaxtyping import Bool
from torch import Tensor

from packuv_ns.core.backdrop import Backdrop
from packuv_ns.core.cloud import Cloud
from packuv_ns.core.first_frame import budget
from packuv_ns.core.flow import Motion
from packuv_ns.core.labels import Sightings, dynamic_labels
from packuv_ns.core.lift import lift_flow
from packuv_ns.core.plan import Plan
from packuv_ns.core.rates import Rates
from packuv_ns.core.scene import Scene
from packuv_ns.core.spawn import spawn
from splatcore.exposure import expose
from splatcore.projection import Splats, project
from splatcore.rasterizer import rasterize
from splatcore.schedule import shuffled
from splatcore.targets import Target

RATES = Rates(position=(5e-4, 5e-5), scale=0.02, rotation=0.01, opacity=0.1, colour=0.02, final_share=0.3)
UNEXPLAINED = 0.1  # colour error, of 1
DRAWN = 0.05  # the least alpha of the dynamic Gaussians for which a tile is refitted
GROWTH_AT = 0.4  # of the steps
TURNOVER = 0.05  # of the dynamic Gaussians are split each frame, while the budget allows
HEADROOM = 1.2  # times the first frame's budget


def refine_frame(
    scene: Scene, photos: Sequence[Target], motions: Sequence[Motion], plan: Plan, frame: int
) -> Iterator[Tensor]:
    """Yields each step's loss. The static Gaussians are left frozen."""
    if not any(motion.mask.any() for motion in motions):
        scene.freeze(torch.ones(len(scene.cloud), dtype=torch.bool, device=scene.device))
        return
    _label_and_move(scene, photos, motions)
    backdrops, unexplained = _survey(scene, photos, motions)

    cloud, generator = scene.cloud, torch.Generator().manual_seed(plan.seed + frame)
    newcomers = spawn(photos, unexplained, scene.near, scene.distance, plan.sh_degree, generator)
    cloud.table = cloud.table.extended(Cloud.rows(cloud.packing, newcomers.rows))
    scene.settle()
    for step in range(plan.frame_steps if len(cloud) else 0):
        if step == max(round(GROWTH_AT * plan.frame_steps), len(photos)):
            cloud.prune_unused(len(photos))
            room = round(HEADROOM * budget(photos, plan)) - len(cloud) - len(scene.frozen)
            cloud.grow(min(round(TURNOVER * len(cloud)), room))
            scene.settle()
        index = shuffled(step, len(photos), plan.seed + frame)
        rates = RATES.at(step / plan.frame_steps, scene.distance, cloud.table.values.shape[1])
        yield scene.step(index, backdrops[index].target, rates, backdrop=backdrops[index])


def _label_and_move(scene: Scene, photos: Sequence[Target], motions: Sequence[Motion]) -> None:
    cameras, gaussians = [photo.camera for photo in photos], scene.gaussians()
    sightings = Sightings.of(gaussians, cameras, motions, scene.near)
    dynamic = dynamic_labels(gaussians.means, sightings)
    scene.freeze(~dynamic)
    if dynamic.any():
        shift = lift_flow(gaussians.means[dynamic], cameras, sightings.flow[:, dynamic], sightings.moving[:, dynamic])
        scene.cloud.move(shift)


def _survey(
    scene: Scene, photos: Sequence[Target], motions: Sequence[Motion]
) -> tuple[list[Backdrop], list[Bool[Tensor, "height width"]]]:
    """For each camera, the part of the picture to refit, and the pixels in it that are still far from right."""
    frozen, moved = scene.cloud.packing.quantizer.decode(scene.frozen["codes"]), scene.cloud.gaussians()
    backdrops, unexplained = [], []
    for index, (photo, motion) in enumerate(zip(photos, motions, strict=True)):
        lens, dynamic = photo.camera.lens, project(moved, photo.camera, scene.near)
        active = motion.mask | (rasterize(dynamic, lens).alpha > DRAWN)
        backdrop = Backdrop.of(project(frozen, photo.camera, scene.near), photo, active)
        rgb = rasterize(Splats.join([dynamic, backdrop.splats]), lens, region=backdrop.region).rgb
        error = (expose(rgb, scene.exposure.of(index).detach()) - photo.rgb()).abs()
        backdrops.append(backdrop)
        unexplained.append((error.amax(0) > UNEXPLAINED) & (backdrop.target.weights() > 0))
    return backdrops, unexplained
