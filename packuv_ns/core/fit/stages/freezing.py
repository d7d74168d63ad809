"""Stage 2: label each Gaussian as static or dynamic, and freeze the static ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.stages.changed_pixels import PixelMask
from packuv_ns.core.motion.labels import Observation, ellipse_test, vote, votes_needed
from packuv_ns.core.motion.masks import Motion
from splatcore.cameras.camera import Camera
from splatcore.kernels.tasks import side_by_side
from splatcore.train.targets import Target


@dataclass(frozen=True)
class ObservedFlow:
    """How the cameras that saw any change saw each dynamic Gaussian move."""

    cameras: list[int]
    flow: Float[Tensor, "cameras dynamic 2"]
    weight: Float[Tensor, "cameras dynamic"]
    """How many changed pixels the Gaussian coloured."""
    coverage: Float[Tensor, "cameras dynamic"]
    """How many pixels in or near those."""


def freeze_static(
    scene: VideoScene, photos: Sequence[Target], masks: Sequence[PixelMask | None], motions: Sequence[Motion]
) -> ObservedFlow:
    """Label by the plan's rule. The same pass over the pictures measures the flow under each Gaussian."""
    gaussians, labels = scene.gaussians(), scene.plan.labels
    watching = [(p.camera, mask, m) for p, mask, m in zip(photos, masks, motions, strict=True) if mask is not None]

    def observe(watcher: tuple[Camera, PixelMask, Motion]) -> Observation:
        camera, mask, motion = watcher
        splats = scene.project(gaussians, camera)
        return Observation.of(splats, scene.label_subsampling(camera), mask, motion.flow_at(*mask.shape))

    observations = side_by_side(scene.device, observe, watching)
    if labels == "visibility":
        importance = scene.dynamic.table["importance"]
        dynamic = vote(
            gaussians, scene.distance, importance, observations, votes_needed(sum(not p.absent for p in photos))
        )
    else:
        dynamic = torch.full((len(gaussians),), labels == "none", device=scene.device)
        for camera, mask, _ in watching if labels == "union" else ():
            dynamic |= ellipse_test(gaussians, camera, scene.near, mask)
    scene.freeze(~dynamic)

    place = torch.where(dynamic, dynamic.cumsum(0), 0)  # Static Gaussians all land in one spare column.
    found = gaussians.rows.new_zeros(len(observations), 1 + len(scene.dynamic), 4)
    for row, seen, (_, _, motion) in zip(found, observations, watching, strict=True):
        if not motion.interrupted:  # A camera that has just come back has no flow, and must not vote for none.
            row[place[seen.rows]] = torch.cat([seen.flow, seen.moving[:, None], seen.coverage[:, None]], 1)
    cameras = [index for index, mask in enumerate(masks) if mask is not None]
    return ObservedFlow(cameras, found[:, 1:, :2], found[:, 1:, 2], found[:, 1:, 3])
