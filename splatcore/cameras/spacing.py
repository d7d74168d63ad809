"""How far apart cameras are, and choosing some that cover a capture."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from splatcore.cameras.camera import Camera


def separation(cameras: Sequence[Camera], index: int) -> Float[np.ndarray, "cameras"]:
    """Return how far each camera is from one: distance / the rig's radius, plus the change of heading for pinholes.

    It is NaN for cameras in the same place, which are of no use for stereo.
    """
    centres = np.array([camera.centre for camera in cameras])
    headings = np.array([camera.forward * (not camera.lens.panoramic) for camera in cameras])
    radius = np.linalg.norm(centres - centres.mean(0), axis=1).max()
    moved = np.linalg.norm(centres - centres[index], axis=1) / max(radius, 1e-30)
    return np.where(moved > 1e-3, moved + np.linalg.norm(headings - headings[index], axis=1), np.nan)


def spread(cameras: Sequence[Camera], count: int) -> list[int]:
    """Choose up to `count` cameras by farthest-point sampling."""
    chosen, gaps = [0], np.nan_to_num(separation(cameras, 0))
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.nan_to_num(separation(cameras, chosen[-1])))
    return chosen
