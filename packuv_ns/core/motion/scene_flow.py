"""Scene flow: the cameras' optical flow lifted to 3D, so that Gaussians start each frame near where they belong.

Each camera's flow gives a ray on which the moved Gaussian must lie. A node's shift minimizes Σ weight · (distance from
the ray)², summed over the cameras and over its Gaussians, since surfaces move together. Rays that disagree are weighted
down in rounds. Gradients alone cannot follow something that moves by more than its Gaussians' size.
"""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from packuv_ns.core.motion.nodes import Nodes
from splatcore.cameras.camera import Camera
from splatcore.kernels.backend import upload

TOLERANCES = (12.0, 4.0, 1.5)  # pixels, for each round of reweighting
STIFFNESS = 1e-3  # How much a direction that no camera measures is held still.


def lift_flow(
    means: Float[Tensor, "n 3"],
    cameras: Sequence[Camera],
    flow: Float[Tensor, "cameras n 2"],
    weight: Float[Tensor, "cameras n"],
    nodes: Nodes,
) -> Float[Tensor, "nodes 3"]:
    """Return each node's shift in the world, given each Gaussian's flow in each camera and how far to trust that."""
    rays, misses, pixel_sizes = [], [], []
    for camera, moved in zip(cameras, flow, strict=True):
        pixels, depth = camera.project(means)
        size = upload([camera.lens.width, camera.lens.height], pixels)
        # A wide Gaussian shows in pictures that its centre is far outside of.
        outside = ((pixels < -size) | (pixels > 2 * size)).any(1) | (depth <= 0)
        target = camera.unproject(pixels.clamp(-size, 2 * size) + moved, depth)
        rays.append(torch.nn.functional.normalize(target - upload(camera.centre, means), dim=1))
        misses.append(target - means)
        pixel_sizes.append(torch.where(outside, torch.inf, depth / camera.lens.fy))
    ray, miss, pixel_size = torch.stack(rays, 1), torch.stack(misses, 1), torch.stack(pixel_sizes, 1)

    def across(vectors: Tensor) -> Tensor:
        return vectors - ray * (ray * vectors @ ray.new_ones(3, 1))

    miss, identity = across(miss), torch.eye(3, device=means.device)

    def solve(trust: Tensor) -> Tensor:
        matrix = trust.sum(1)[:, None, None] * identity - (ray * trust[..., None]).mT @ ray
        matrix, vector = nodes.collect(matrix.flatten(1)).view(-1, 3, 3), nodes.collect((trust[:, None] @ miss)[:, 0])
        damping = STIFFNESS * matrix.diagonal(dim1=1, dim2=2).sum(1) + 1e-12
        solved: Tensor = torch.linalg.solve(matrix + damping[:, None, None] * identity, vector)
        return solved

    confidence = weight.T.clamp(min=0).sqrt() * pixel_size.isfinite()
    shift = solve(confidence)
    for tolerance in TOLERANCES:
        error = (across(shift[nodes.nearest, None]) - miss).norm(dim=-1) / pixel_size
        shift = solve(confidence / (1 + (error / tolerance) ** 2))
    return shift
