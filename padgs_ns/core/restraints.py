"""What keeps a scene that was fitted to panoramas right in a pinhole, which is how most people see it.

A pinhole sorts by z and not by distance, and it smears a wide Gaussian at its side across the whole
picture. So steps sort as the faces of a turning cube would, and Gaussians pay for being wide. They
also pay for their opacity, which closes the faint ones that only add fog and time.
"""

import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial.transform import Rotation
from torch import Tensor

from splatcore.backend import upload
from splatcore.camera import Camera
from splatcore.columns import Columns, dot, map_rows
from splatcore.gaussians import LOG_SCALES, LOGIT, MEANS, Gaussians

MAX_ANGLE = 0.08  # radians: the widest σ that is free
WIDTH_WEIGHT = 1e-4  # for each Gaussian, on half the square of the log of its excess
OPACITY_WEIGHT = 0.002  # on the sum of the opacities, over the budget of anchors


def cube_depths(gaussians: Gaussians, camera: Camera, seed: Sequence[int]) -> Float[Tensor, "n"]:
    """Each Gaussian's z in its own face of a randomly turned cube."""
    means = gaussians.means.detach()
    turn = upload(Rotation.random(rng=np.random.default_rng(seed)).as_matrix(), means)
    return (turn @ (means - upload(camera.centre, means)).T).abs().amax(0)


def restrain(
    gradient: Float[Tensor, "n columns"], gaussians: Gaussians, camera: Camera, seen: Bool[Tensor, "n"], budget: int
) -> None:
    """Add the penalties' gradient, for the Gaussians that the camera saw."""
    uniforms = [*camera.centre, OPACITY_WEIGHT / budget, WIDTH_WEIGHT, math.log(MAX_ANGLE)]
    (slopes,) = map_rows(_slopes, gaussians.rows.detach(), seen[:, None].float(), uniforms=uniforms)
    gradient[:, LOG_SCALES] += slopes[:, :3]
    gradient[:, LOGIT] += slopes[:, 3]


def _slopes(row: Columns, seen: Columns, uniforms: Columns) -> list[Columns]:
    *centre, by_opacity, by_width, log_angle = uniforms
    offset = [mean - origin for mean, origin in zip(row[MEANS], centre, strict=True)]
    widest, opacity = log_angle + (dot(offset, offset) + 1e-30).log() / 2, row[LOGIT].sigmoid()
    slopes = [by_width * (scale - widest).clamp(min=0) for scale in row[LOG_SCALES]]
    return [[seen[0] * slope for slope in (*slopes, by_opacity * opacity * (1 - opacity))]]
