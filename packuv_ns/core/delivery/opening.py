"""Views of a scene's subject, such as the one that a player opens on."""

import math
from dataclasses import replace

import numpy as np
from jaxtyping import Float
from torch import Tensor

from packuv_ns.core.scene_file import SceneFile
from packuv_ns.core.time.passage import Passage
from splatcore.cameras.camera import Camera
from splatcore.errors import InputError
from splatcore.publish.manifest import Viewpoint

FOV = 50  # degrees, where the file names none
BULK, MARGIN = 0.97, 1.1  # That share of a subject is framed, with so much room.
GLANCE = 6  # frames over which motion is looked for
WELL_WITHIN, MOST_TURN = 0.35, 1  # of the field of view; radians
RING = 10  # cameras
FEW = 50  # Gaussians that move are no subject.


def facing(scene: SceneFile) -> Viewpoint | None:
    """Return the file's own viewpoint, turned to what moves if that is not well within its picture."""
    if (own := scene.header.viewpoint) is None:
        return None
    target = np.add(own.centre, scene.packing.quantizer.distance * np.array(own.forward))
    moving = _moving(scene)
    if len(moving) >= FEW:
        way = moving.median(0).values.numpy() - own.centre
        depth, turn = way @ own.forward, math.acos(np.clip(way @ own.forward / np.linalg.norm(way), -1, 1))
        if turn < WELL_WITHIN * own.fov:  # Turning would show what no camera saw.
            target = own.centre + depth * np.array(own.forward)
        elif turn < MOST_TURN:
            target = own.centre + way
    return Viewpoint(own.centre, target.tolist(), math.degrees(own.fov))


def _moving(scene: SceneFile) -> Float[Tensor, "n 3"]:
    """Return where the Gaussians are that move in the first frames. If one of those is damaged, none is known to."""
    first = scene.texels(0)
    try:
        later = scene.texels(min(GLANCE, len(scene) - 1))
    except InputError:
        later = first
    passage = Passage(scene.packing, first, replace(later, sources=None))
    before, after = passage.before.means[passage.old], passage.after.means[passage.rows]
    return before[(before != after).any(1)]


def framing(
    scene: SceneFile, means: Float[Tensor, "n 3"], forward: Float[np.ndarray, "3"], bulk: float = BULK
) -> Viewpoint:
    """Return a view in this direction that just holds so great a share of the points."""
    points = means.double().numpy() if len(means) else np.array([scene.header.quantizer.origin])
    target = np.quantile(points, [1 - bulk, bulk], 0).mean(0)
    radius = np.quantile(np.linalg.norm(points - target, axis=1), bulk) + 2 * scene.near
    away = MARGIN * radius / math.sin(math.radians(FOV) / 2) * forward / np.linalg.norm(forward)
    return Viewpoint((target - away).tolist(), target.tolist(), FOV)


def ring_around(scene: SceneFile, means: Float[Tensor, "n 3"]) -> list[Camera]:
    """Return cameras that look down on the points from all sides."""
    right, ahead, up = np.array(scene.header.upright_axes or scene.header.quantizer.axes)
    turns = np.linspace(0, math.tau, RING, endpoint=False)
    views = (framing(scene, means, math.cos(turn) * ahead + math.sin(turn) * right - up / 2, 1) for turn in turns)
    return [view.camera(up, 256, 256) for view in views]
