"""Which Gaussians belong to something solid, and which are wisps that only went unnoticed before a background."""

from collections.abc import Sequence

from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import max_pool2d

from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import size_within
from splatcore.cameras.spacing import spread
from splatcore.render.gaussians import Gaussians
from splatcore.render.rasterizer import render

CAMERAS, PIXELS = 12, 2**16  # the most that are looked through, and the most pixels of each
SOLID = 0.5  # alpha
FEWEST = 2  # cameras, which it takes to fix a point
AGREEMENT = 0.8  # of the cameras that have a point in their picture


def supported(
    solid: Gaussians, points: Float[Tensor, "n 3"], cameras: Sequence[Camera], near: float
) -> Bool[Tensor, "n"]:
    """Return which points nearly all cameras see against the solid part of these Gaussians, drawn alone.

    That is their visual hull. A point that hardly any camera has in its picture is not in it.
    """
    shapes, (votes, voters) = solid.matte(), points.new_zeros(2, len(points))
    for camera in (chosen := [cameras[index] for index in spread(cameras, CAMERAS)]):
        size = size_within((camera.lens.width, camera.lens.height), PIXELS)
        small = camera.resized(*size)
        silhouette = max_pool2d(render(shapes, small, near).alpha[None], 3, 1, 1)[0] > SOLID
        pixels, depth = small.project(points)
        within = pixels.clamp(min=0).minimum(pixels.new_tensor(size) - 0.5)
        framed = ((pixels - within).abs().amax(1) <= 1) & (depth > near)
        votes += framed & silhouette[within[:, 1].long(), within[:, 0].long()]
        voters += framed
    return (votes >= min(FEWEST, len(chosen))) & (votes >= AGREEMENT * voters)
