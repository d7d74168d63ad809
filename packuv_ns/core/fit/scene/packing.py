"""A scene as `scene.mkv` stores it: the file's header, and a finished frame's texels."""

import math
from collections.abc import Sequence

import numpy as np

from packuv_ns.core.fit.clip import Clip
from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.uv_gaussians import UVGaussians
from packuv_ns.core.format.header import Header, Viewpoint
from packuv_ns.core.format.texels import NEW, Texels
from splatcore.cameras.photo import Photo
from splatcore.cameras.upright import level_axes
from splatcore.train.table import RowTable


def header_of(scene: VideoScene, photos: Sequence[Photo], clip: Clip) -> Header:
    """Return the file's header. Players open at the camera that is nearest to the middle of the rig."""
    packing = scene.dynamic.packing
    camera = min((photo.camera for photo in photos), key=lambda each: math.dist(each.centre, packing.quantizer.origin))
    header = packing.header(scene.capacity, clip.fps / clip.frames.step, clip.frames.start, scene.near)
    fov = 2 * math.atan(camera.lens.height / 2 / camera.lens.fy)
    # In single precision, so that a resumed run on another machine makes the same header.
    centre, forward = np.array([camera.centre, camera.forward], np.float32).tolist()
    header.viewpoint = Viewpoint(centre, forward, float(np.float32(fov)))
    header.upright_axes = level_axes([photo.camera for photo in photos]).astype(np.float32).tolist()
    header.capture_origin = list(map(float, clip.origin)) if any(clip.origin) else None
    header.frame_step, header.backdrop = clip.frames.step, clip.backdrop
    return header


def texels_of(scene: VideoScene) -> Texels:
    """Pack a finished frame. Without UV fitting, this is where Gaussians are projected onto the grid."""
    stored = UVGaussians(scene.dynamic.packing, RowTable(dict(scene.dynamic.table.columns)))
    if not scene.plan.uv_fitting:
        scene.removed_by_max_k += stored.assign_slots()
    sources = stored.table["source"] + NEW if scene.plan.uv_fitting and "source" in stored.table.columns else None
    return stored.packing.pack(stored.table["codes"], stored.table["slot"], sources)
