"""Sorting a panorama's splats as pinholes would, since that is how most people see the result.

A pinhole sorts by z and a panorama by distance, so a scene that is fitted in one order looks wrong in the other.
Each step therefore sorts as the faces of a randomly turned cube do, by the largest |component| of R · (mean − centre).
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.kernels.backend import upload
from splatcore.kernels.constants import DEPTH
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import Splats, project


def cube_depths(points: Float[Tensor, "n 3"], camera: Camera, seed: Sequence[int]) -> Float[Tensor, "n"]:
    """Return each point's depth in its face of the cube. The seed turns the cube, from the camera's own axes."""
    turn = upload(Rotation.random(rng=np.random.default_rng(seed)).as_matrix() @ camera.rotation, points)
    return (turn @ (points - upload(camera.centre, points)).T).abs().amax(0)


def project_cube_sorted(gaussians: Gaussians, camera: Camera, near: float, seed: Sequence[int]) -> Splats:
    """Project as usual, and replace each splat's depth."""
    splats = project(gaussians, camera, near)
    splats.footprints.detach()[:, DEPTH] = cube_depths(gaussians.means.detach(), camera, seed)
    return splats
