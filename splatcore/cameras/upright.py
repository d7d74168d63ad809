"""An upright frame for a capture, taken from its cameras, since its own world may have any axis pointing up."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from splatcore.cameras.camera import Camera


def common_up(cameras: Sequence[Camera]) -> Float[np.ndarray, "3"]:
    """The cameras' mean up direction, or the first one's if they cancel out."""
    mean = np.mean([camera.up for camera in cameras], 0)
    length = np.linalg.norm(mean)
    return mean / length if length > 1e-3 else cameras[0].up


def upright_axes(cameras: Sequence[Camera]) -> Float[np.ndarray, "3 3"]:
    """Right-handed rows (right, ahead, up) that follow the cameras, so nothing depends on the world's own axes."""
    up = common_up(cameras)
    hints = (np.mean([camera.forward for camera in cameras], 0), cameras[0].forward, cameras[0].up)
    right = next(side for hint in hints if np.linalg.norm(side := np.cross(hint, up)) > 1e-3)
    right = right / np.linalg.norm(right)
    return np.stack([right, np.cross(up, right), up])
