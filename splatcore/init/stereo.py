"""A depth map for one photo from its neighbours, by plane sweep and semi-global smoothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.functional import grid_sample

from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import Photo
from splatcore.kernels.backend import upload
from splatcore.kernels.columns import Columns, map_rows

CONTRAST_SIGMA = 2.0  # pixels
NOISE = 0.005  # Contrast below this is not taken for texture.
COLOUR_TOLERANCE = 0.5  # summed RGB difference at which a match counts for nothing
STEP_PENALTY, JUMP_PENALTY = 0.2, 3.0  # for changing by one plane, and by more
SWEPT = 2**18  # points at a time, so that a CPU works in its cache
FAR_BIAS = 0.1  # Where nothing matches, too far is the harmless guess: too near is fog in other views.


@dataclass(frozen=True)
class Thumbnail:
    """A small photo prepared for matching."""

    camera: Camera
    features: Float[Tensor, "4 height width"]
    """RGB, and brightness with its local mean and contrast divided out."""
    usable: Bool[Tensor, "height width"]

    @staticmethod
    def of(photo: Photo, pixels: int, device: torch.device) -> Thumbnail:
        small = photo.within(pixels)
        usable = np.ones(small.pixels.shape[:2], bool) if small.surfaces is None else small.surfaces
        rgb = small.pixels.astype(np.float32) / 255 * usable[..., None]
        grey = rgb.mean(2)
        detail = cv2.GaussianBlur(grey, (0, 0), 0.6) - cv2.GaussianBlur(grey, (0, 0), CONTRAST_SIGMA)
        detail /= np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), CONTRAST_SIGMA) + NOISE**2)
        # The edge of a mask is not texture, and would match from photo to photo.
        detail *= cv2.erode(usable.astype(np.uint8), np.ones((7, 7), np.uint8))
        features = torch.tensor(np.dstack([rgb, detail])).permute(2, 0, 1).contiguous()
        return Thumbnail(small.camera, features.to(device), torch.tensor(usable).to(device))


def sample(
    image: Float[Tensor, "channels height width"],
    camera: Camera,
    points: Float[Tensor, "... 3"],
    mode: str = "bilinear",
) -> tuple[Float[Tensor, "channels ..."], Bool[Tensor, "..."]]:
    """Sample a camera's image where the points project, and say which of them fall inside it."""
    grid, inside = _on_picture(camera, points)
    batch = len(grid) if grid.dim() > 2 else 1  # A CPU shares only the batch among its threads.
    values = grid_sample(image.expand(batch, -1, -1, -1), grid.view(batch, 1, -1, 2), mode, "border", False)
    return values.transpose(0, 1).view(len(image), *inside.shape), inside


def pixel_under(camera: Camera, points: Float[Tensor, "... 3"]) -> tuple[Int[Tensor, "..."], Bool[Tensor, "..."]]:
    """The flat index of the pixel on which each point falls, and whether there is one."""
    lens, (pixels, depth) = camera.lens, camera.project(points)
    found = map_rows(_pixel_index, pixels.view(-1, 2), depth.view(-1, 1), uniforms=[lens.width, lens.height])
    column, row, inside = (part.view(depth.shape) for part in found)
    return torch.add(column.long(), row.long(), alpha=lens.width), inside > 0


def _pixel_index(pixel: Columns, depth: Columns, size: Columns) -> list[Columns]:
    (x, y), (width, height) = pixel, size
    inside = (x >= 0) & (x <= width) & (y >= 0) & (y <= height) & (depth[0] > 0)
    column, row = (torch.minimum(at.clamp(min=0), side - 1).floor() for at, side in zip(pixel, size, strict=True))
    return [[column], [row], [torch.where(inside, 1.0, 0.0)]]


def _on_picture(camera: Camera, points: Float[Tensor, "... 3"]) -> tuple[Float[Tensor, "... 2"], Bool[Tensor, "..."]]:
    """Places that run from −1 to 1 over the picture, and which lie in it."""
    lens = camera.lens.resized(2, 2)
    grid, depth = replace(camera, lens=replace(lens, cx=lens.cx - 1, cy=lens.cy - 1)).project(points)
    square = grid.square()
    return grid, (torch.maximum(square[..., 0], square[..., 1]) <= 1) & (depth > 0)


def trial_depths(near: float, far: float, count: int) -> Float[Tensor, "count"]:
    """Return depths that are even in 1 / √depth. Even steps of disparity would leave too few for the background."""
    return torch.linspace(near**-0.5, far**-0.5, count) ** -2


def depth_map(
    reference: Thumbnail,
    sources: Sequence[Thumbnail],
    depths: Float[Tensor, "planes"],
    prior: Callable[[Tensor], Tensor] | None = None,
) -> Float[Tensor, "height width"]:
    """Return each pixel's best-matching depth, interpolated between the planes at `depths`, which must be in order.

    `prior` gives a further cost for points in the world.
    """
    centres = upload(reference.camera.lens.pixel_centres(), depths)
    groups = depths.split(max(1, SWEPT // reference.usable.numel()) if depths.is_cpu else len(depths))
    swept = (reference.camera.unproject(centres, part[:, None, None]) for part in groups)
    cost = torch.cat([_cost(reference, sources, points, prior) for points in swept])
    cost = cost.permute(1, 2, 0) + torch.linspace(FAR_BIAS, 0, len(depths), device=depths.device)
    cost = _smooth(cost) + _smooth(cost.transpose(0, 1)).transpose(0, 1)

    plane = cost.argmin(-1, keepdim=True).clamp(1, len(depths) - 2)
    before, at, after = (cost.gather(-1, plane + step)[..., 0] for step in (-1, 0, 1))
    offset = ((before - after) / (2 * (before + after - 2 * at)).clamp(min=1e-9)).clamp(-1, 1)
    inverse, plane = 1 / depths, plane[..., 0]
    return 1 / torch.lerp(inverse[plane], inverse[plane + offset.sign().long()], offset.abs())


def _cost(
    reference: Thumbnail,
    sources: Sequence[Thumbnail],
    points: Float[Tensor, "planes height width 3"],
    prior: Callable[[Tensor], Tensor] | None,
) -> Float[Tensor, "planes height width"]:
    """Return the matching cost of each pixel on each plane: minus the local texture that the sources agree on."""
    cost, own = points.new_zeros(points.shape[:-1]), reference.features[:, None]
    for source in sources:
        features, inside = sample(source.features, source.camera, points)
        red, green, blue = features[:3].sub_(own[:3]).abs_()
        alike = (red + green).add_(blue).div_(-COLOUR_TOLERANCE).add_(1).clamp_(min=0).mul_(inside)
        shared = torch.minimum(features[3].abs(), own[3].abs()).sub_(features[3].sub_(own[3]).abs_())
        # Only matching texture is evidence. A source that is occluded or looks elsewhere says nothing.
        cost -= _box(shared.mul_(alike)).clamp_(min=0)
    if prior is not None:
        cost.addcmul_(prior(points), reference.usable)
    return cost


def _box(cost: Float[Tensor, "planes height width"]) -> Float[Tensor, "planes height width"]:
    """A 3×3 mean, by shifted sums, which is several times quicker than pooling."""
    for axis in (1, 2):
        size, total = cost.shape[axis], cost.clone()
        if size > 1:
            for target, origin, length in ((1, 0, size - 1), (0, 1, size - 1), (0, 0, 1), (size - 1, size - 1, 1)):
                total.narrow(axis, target, length).add_(cost.narrow(axis, origin, length))
        cost = total
    return cost.div_(9)


def _smooth(cost: Float[Tensor, "along across planes"]) -> Float[Tensor, "along across planes"]:
    """Semi-global matching: the cheapest path to each pixel from both ends of the first axis."""
    paths = torch.stack([cost, cost.flip(0)], 1).contiguous()
    for previous, current in zip(paths[:-1], paths[1:], strict=True):
        carried = (previous - previous.amin(-1, keepdim=True)).clamp_(max=JUMP_PENALTY)
        stepped = carried + STEP_PENALTY
        carried[..., 1:].clamp_(max=stepped[..., :-1])
        carried[..., :-1].clamp_(max=stepped[..., 1:])
        current += carried
    return paths[:, 0] + paths[:, 1].flip(0)
