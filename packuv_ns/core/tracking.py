"""The start of a later frame: label the Gaussians, freeze the static ones, and move the others by the flow."""

from collections.abc import Sequence

import torch
from jaxtyping import Bool
from torch import Tensor

from packuv_ns.core.labels import Sighting, ellipse_test, vote, witnesses_needed
from packuv_ns.core.lift import lift_flow
from packuv_ns.core.motion import Motion
from packuv_ns.core.plan import Labels
from packuv_ns.core.scene import Scene
from splatcore.camera import Camera


def label_and_move(
    scene: Scene,
    cameras: Sequence[Camera],
    masks: Sequence[Bool[Tensor, "height width"] | None],
    motions: Sequence[Motion],
    labels: Labels,
) -> None:
    gaussians = scene.gaussians()
    watching = [
        (camera, mask, motion) for camera, mask, motion in zip(cameras, masks, motions, strict=True) if mask is not None
    ]
    sightings = [
        Sighting.of(gaussians, camera, scene.near, mask, motion.flow_at(*mask.shape), scene.to_survey(camera).stride)
        for camera, mask, motion in watching
    ]
    if labels == "visibility":
        dynamic = vote(
            gaussians, scene.distance, scene.cloud.table["presence"], sightings, witnesses_needed(len(cameras))
        )
    else:
        dynamic = torch.full((len(gaussians),), labels == "none", device=scene.device)
        for camera, mask, _ in watching if labels == "union" else ():
            dynamic |= ellipse_test(gaussians, camera, scene.near, mask)
    scene.freeze(~dynamic)
    if not sightings or not len(scene.cloud):
        return
    # Static Gaussians' sightings all land in one spare column.
    place = torch.where(dynamic, dynamic.cumsum(0), 0)
    found = gaussians.rows.new_zeros(len(sightings), 1 + len(scene.cloud), 3)
    for row, seen in zip(found, sightings, strict=True):
        row[place[seen.rows]] = torch.cat([seen.flow, seen.moving[:, None]], 1)
    witnesses = [camera for camera, _, _ in watching]
    scene.cloud.move(lift_flow(gaussians.means[dynamic], witnesses, found[:, 1:, :2], found[:, 1:, 2]))
