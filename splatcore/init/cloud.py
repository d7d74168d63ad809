"""A cloud of points from many photos' depth maps, with a weight for how far each can be trusted."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.cameras.photo import Photo
from splatcore.cameras.spacing import separation, spread
from splatcore.init.hull import hull_cost, silhouettes
from splatcore.init.stereo import Thumbnail, depth_map, pixel_under
from splatcore.init.storey import Storey
from splatcore.kernels.tasks import side_by_side

SOURCES = 6  # neighbours that each depth map is matched against
PLANES = 64
MAX_REFERENCES = 48
CANDIDATES = 900_000  # pixels of all depth maps together
AGREEMENT = 0.03  # relative difference under which two depth maps confirm each other
CONTRADICTION = 4  # confirmations that it takes to outweigh one view that sees through a point


def stereo_cloud(
    photos: Sequence[Photo], depths: Float[Tensor, "planes"], pixels: int, most: int, storey: Storey | None = None
) -> tuple[Float[Tensor, "n 6"], Float[Tensor, "n"]]:
    """Return a coloured point for each pixel of each depth map, up to about `most`, and a weight for sampling it.

    The weight favours textured points that other depth maps confirm, and that none sees through.
    """
    cameras = [photo.camera for photo in photos]
    neighbours = {index: np.argsort(separation(cameras, index))[:SOURCES] for index in spread(cameras, MAX_REFERENCES)}
    pixels = min(pixels, most // len(neighbours))
    needed = {*neighbours, *np.concatenate([*neighbours.values()])}
    small = {index: Thumbnail.of(photos[index], pixels, depths.device) for index in needed}
    views = silhouettes(photos, depths.device)

    def match(index: int) -> Tensor:
        prior = partial(hull_cost, views) if views else partial(storey.cost, cameras[index]) if storey else None
        return depth_map(small[index], [small[other] for other in neighbours[index] if other != index], depths, prior)

    maps = dict(zip(neighbours, side_by_side(depths.device, match, neighbours), strict=True))
    for index, stereo in maps.items():
        if (measured := photos[index].within(pixels).depth) is not None:
            known = torch.from_numpy(measured).to(stereo.device)
            maps[index] = known.where(known > 0, stereo)

    clouds, weights = [], []
    for index, depth in maps.items():
        view = small[index]
        centres = view.camera.lens.pixel_centres().to(depth.device)
        points = view.camera.unproject(centres, depth)[view.usable]
        confirmed, contradicted = points.new_zeros(2, len(points))
        for other in maps.keys() - {index}:
            pixel, inside = pixel_under(small[other].camera, points)
            gap = (maps[other] * small[other].usable).flatten()[pixel] / small[other].camera.project(points)[1] - 1
            confirmed += inside & (gap.abs() < AGREEMENT)
            contradicted += inside & (gap > 4 * AGREEMENT)
        trust = ((0.5 + confirmed) / (1 + confirmed + CONTRADICTION * contradicted)) ** 3
        # A panorama's polar pixels cover little, and a surface that many views confirm is in the cloud many times.
        area = view.camera.lens.area_weights().to(depth.device)[view.usable]
        detail = 1 + view.features[3].abs()[view.usable]
        clouds.append(torch.cat([points, view.features[:3, view.usable].T], 1))
        weights.append(trust * area * detail / (1 + confirmed))
    return torch.cat(clouds).cpu(), torch.cat(weights).cpu()
