"""Removing trails: Gaussians left hanging where the static scene alone matches the photos better."""

from collections.abc import Sequence

from jaxtyping import Bool, Float
from torch import Tensor

from packuv_ns.core.labels import witnesses_needed
from splatcore.camera import Camera
from splatcore.stereo import pixel_under

CLEAR_SHARE = 0.35  # of the cameras that have the Gaussian in view


def trails(
    means: Float[Tensor, "n 3"], cameras: Sequence[Camera], clear: Sequence[Bool[Tensor, "height width"]]
) -> Bool[Tensor, "n"]:
    """Space carving. Nothing dynamic belongs anywhere on the ray of a `clear` pixel, so occlusion does not matter."""
    votes, seeing = means.new_zeros(2, len(means))
    for camera, mask in zip(cameras, clear, strict=True):
        index, inside = pixel_under(camera, means)
        votes += mask.flatten()[index] & inside
        seeing += inside
    return (votes >= witnesses_needed(len(cameras))) & (votes > CLEAR_SHARE * seeing)
