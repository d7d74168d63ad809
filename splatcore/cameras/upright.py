"""An upright frame for a capture, taken from its cameras, since its own world may have any axis pointing up."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from splatcore.cameras.camera import Camera

MIN_ROLL = 0.02  # radians: how far from level even the most careful cameras are taken to be


def common_up(cameras: Sequence[Camera]) -> Float[np.ndarray, "3"]:
    """The cameras' mean up direction, or the first one's if they cancel out."""
    mean = np.mean([camera.up for camera in cameras], 0)
    length = np.linalg.norm(mean)
    return mean / length if length > 1e-3 else cameras[0].up


def upright_axes(cameras: Sequence[Camera]) -> Float[np.ndarray, "3 3"]:
    """Right-handed rows (right, ahead, up) that follow the cameras, so nothing depends on the world's own axes."""
    return _axes_about(common_up(cameras), cameras)


def level_axes(cameras: Sequence[Camera]) -> Float[np.ndarray, "3 3"]:
    """Like `upright_axes`, but with a level floor even where all the cameras look down at it from one side.

    Cameras are pitched freely and seldom rolled, so up is perpendicular to their right vectors rᵢ. It minimizes
    mean (rᵢ · up)² + λ |up − common_up|², where λ grows with the cameras' roll. So cameras that all face one way, or
    that are rolled at will, keep their common up.
    """
    rights = np.array([camera.rotation[0] for camera in cameras])
    moments = rights.T @ rights / len(rights)
    weight = MIN_ROLL**2 + 4 * np.linalg.eigvalsh(moments)[0]
    up = np.linalg.solve(moments + weight * np.eye(3), common_up(cameras))
    return _axes_about(up / np.linalg.norm(up), cameras)


def _axes_about(up: Float[np.ndarray, "3"], cameras: Sequence[Camera]) -> Float[np.ndarray, "3 3"]:
    hints = (np.mean([camera.forward for camera in cameras], 0), cameras[0].forward, cameras[0].up)
    right = next(side for hint in hints if np.linalg.norm(side := np.cross(hint, up)) > 1e-3)
    right = right / np.linalg.norm(right)
    return np.stack([right, np.cross(up, right), up])
