"""Sorting a panorama's splats as pinholes would, since that is how most people see the result.

A pinhole sorts by z and a panorama by distance, so a scene that is fitted in one order looks wrong in the other.
Each step therefore sorts as the faces of a randomly turned cube do, by the largest |component| of R · (mean − centre).
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from splatcore.cameras.camera import Camera
from splatcore.kernels.backend import upload
from splatcore.kernels.constants import DEPTH
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import Splats, project


def project_cube_sorted(gaussians: Gaussians, camera: Camera, near: float, seed: Sequence[int]) -> Splats:
    """Project as usual, and replace each splat's depth. The seed turns the cube, from the camera's own axes."""
    splats, means = project(gaussians, camera, near), gaussians.means.detach()
    turn = upload(Rotation.random(rng=np.random.default_rng(seed)).as_matrix() @ camera.rotation, means)
    splats.footprints.detach()[:, DEPTH] = (turn @ (means - upload(camera.centre, means)).T).abs().amax(0)
    return splats
