"""What a layout's own files say, before splits, masks and scaling, which all layouts share."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from dataparsers.formats.capture import View
from splatcore.camera import Camera, Lens
from splatcore.photo import Points

# Loose enough for a rotation printed to three decimals.
RIGID_TOLERANCE = 3e-3


@dataclass(frozen=True)
class Calibration:
    """Views whose lenses still have the calibrated size, and the file or folder that described them."""

    source: Path
    views: list[View]
    points: Points | None


def rigid_pose(matrix: ArrayLike, name: str) -> Float[np.ndarray, "3 4"]:
    """The top rows of a 3×4 or 4×4 matrix. Raises ValueError unless it only turns and shifts."""
    pose = np.array(matrix, float)
    if pose.shape not in ((3, 4), (4, 4)):
        raise ValueError(f"the pose of {name} is not a 4×4 matrix")
    if not np.isfinite(pose).all():
        raise ValueError(f"the pose of {name} holds NaN or infinity")
    rotation = pose[:3, :3]
    orthonormal = np.allclose(rotation @ rotation.T, np.eye(3), atol=RIGID_TOLERANCE)
    if not (orthonormal and np.linalg.det(rotation) > 0 and np.allclose(pose[3:], [0, 0, 0, 1], atol=RIGID_TOLERANCE)):
        raise ValueError(f"the pose of {name} is not rigid: it scales, shears or mirrors, or is transposed")
    return pose[:3]


def camera_from_world(lens: Lens, matrix: ArrayLike, name: str) -> Camera:
    """The camera for a world-to-camera matrix in OpenCV's axes."""
    pose = rigid_pose(matrix, name)
    return Camera(lens, pose[:, :3].copy(), pose[:, 3].copy())
