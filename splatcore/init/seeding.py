"""The seed points from which a fit starts: the capture's own, and more from its depth maps or from stereo."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from jaxtyping import Float
from scipy.spatial import KDTree
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import Photo, Points
from splatcore.cameras.spacing import separation, spread
from splatcore.errors import InputError
from splatcore.init.hull import hull_cost, silhouettes, within_hull
from splatcore.init.stereo import Thumbnail, depth_map, pixel_under, trial_depths
from splatcore.kernels.tasks import side_by_side
from splatcore.render.gaussians import Gaussians

SOURCES = 6  # neighbours that each depth map is matched against
PLANES = 64
SWEEP = (0.45, 1.3)  # times the closest and the furthest depth known
COARSE_SWEEP = (0.7, 300.0)  # times the gap between neighbouring cameras
NEAR_PLANE = 0.2  # times the closest depth known
COARSE_PIXELS = 2_500  # of the thumbnails that find the range of depths
MAX_REFERENCES = 48
CANDIDATES, CHOICE = 900_000, 32  # pixels of all depth maps together; or, if that is more, so many for each seed
AGREEMENT = 0.03  # relative difference under which two depth maps confirm each other
CONTRADICTION = 4  # confirmations that it takes to outweigh one view that sees through a point
MAX_SPACING = 0.03  # radians, from the nearest camera
# Seeds start large and opaque. If the background shows through them, fog in front is as good a fit as the wall.
SIZE, OPACITY = 1.8, 0.7  # The size is times the gap between seeds.
MIN_POINTS = 100  # fewer say little about the scene


@dataclass(frozen=True)
class Seeds:
    """Coloured points, and the scale of the scene that they describe."""

    positions: Float[Tensor, "n 3"]
    colours: Float[Tensor, "n 3"]
    spacing: Float[Tensor, "n"]
    """The RMS distance to the three nearest seeds."""
    distance: float
    """The median distance from a camera to what it sees: the unit of every length in fitting."""
    near: float
    """The near plane. It hides what other cameras saw of a camera itself, and of the wall that it hangs on."""

    @property
    def sizes(self) -> Float[Tensor, "n"]:
        return SIZE * self.spacing

    def spheres(self, sh_degree: int) -> Gaussians:
        return Gaussians.spheres(self.positions, self.sizes, self.colours, OPACITY, sh_degree)


def seed(
    photos: Sequence[Photo], points: Points | None, count: int, stereo_pixels: int | None, device: torch.device
) -> Seeds:
    """Return about `count` seeds, on the CPU. At most half come from `points`, unless there is no stereo.

    Stereo runs on the device, and matches thumbnails of `stereo_pixels`. With None, the seeds are the points alone.
    """
    if all((surfaces := photo.surfaces) is not None and not surfaces.any() for photo in photos):
        raise InputError("Every training picture of the first frame is wholly transparent, so there is nothing to fit.")
    generator = torch.Generator().manual_seed(0)
    cameras = [photo.camera for photo in photos]
    known = torch.empty(0, 6) if points is None else torch.tensor(np.hstack([points.positions, points.colours])).float()
    known = known[known.isfinite().all(1)]
    known = known[within_hull(photos, known[:, :3])]
    known = known[torch.randperm(len(known), generator=generator)]
    seen = torch.cat([_seen_depths(cameras, known[:10_000, :3]), *map(_measured_depths, photos)])
    if len(seen) < MIN_POINTS:
        seen = _coarse_depths(photos, device)
    cloud = known[: count // 2 if stereo_pixels else count]
    closest, distance, furthest = np.quantile(seen, [0.01, 0.5, 0.99]).tolist()
    if stereo_pixels and len(spread(cameras, 2)) > 1:
        depths = trial_depths(SWEEP[0] * closest, SWEEP[1] * furthest, PLANES)
        dense, weights = _stereo_cloud(photos, depths.to(device), stereo_pixels, max(CANDIDATES, CHOICE * count))
        if (inside := within_hull(photos, dense[:, :3])).sum() >= MIN_POINTS:
            dense, weights = dense[inside], weights[inside]
        chosen = (weights / torch.empty_like(weights).exponential_(generator=generator)).argsort(descending=True)
        cloud = torch.cat([cloud, dense[chosen[: count - len(cloud)]]])
    gaps = KDTree(cloud[:, :3].numpy()).query(cloud[:, :3].numpy(), k=[2, 3, 4])[0]
    spacing = torch.tensor(gaps).square().mean(1).sqrt().float()
    # Stray points would otherwise start as blobs that fill the view.
    nearest_camera = torch.tensor(KDTree([camera.centre for camera in cameras]).query(cloud[:, :3].numpy())[0]).float()
    spacing = torch.minimum(spacing, MAX_SPACING * nearest_camera).clamp(min=1e-4 * distance)
    return Seeds(cloud[:, :3].contiguous(), cloud[:, 3:].contiguous(), spacing, distance, NEAR_PLANE * closest)


def _measured_depths(photo: Photo) -> Float[Tensor, "observations"]:
    depth = photo.within(COARSE_PIXELS).depth
    return torch.empty(0) if depth is None else torch.from_numpy(depth[depth > 0])


def _seen_depths(cameras: Sequence[Camera], points: Float[Tensor, "n 3"]) -> Float[Tensor, "observations"]:
    found = []
    for index in spread(cameras, MAX_REFERENCES):
        pixels, depth = cameras[index].project(points)
        size = pixels.new_tensor([cameras[index].lens.width, cameras[index].lens.height])
        found.append(depth[((pixels >= 0) & (pixels <= size)).all(1) & (depth > 0)])
    return torch.cat(found)


def _coarse_depths(photos: Sequence[Photo], device: torch.device) -> Float[Tensor, "observations"]:
    """Find the scene's range of depths without points, by coarse stereo from close by to all but infinity."""
    cameras = [photo.camera for photo in photos]
    centres = np.unique([camera.centre for camera in cameras], axis=0)
    if len(spread(cameras, 2)) < 2:
        raise InputError(
            "The capture has no points, and its training cameras all stand in one place: depth is unknown."
        )
    baseline = float(np.median(KDTree(centres).query(centres, k=2)[0][:, 1]))
    depths = baseline * trial_depths(*COARSE_SWEEP, PLANES)
    cloud, weights = _stereo_cloud(photos, depths.to(device), COARSE_PIXELS, CANDIDATES)
    return _seen_depths(cameras, cloud[weights >= weights.quantile(0.7), :3][:: max(1, len(cloud) // 30_000)])


def _stereo_cloud(
    photos: Sequence[Photo], depths: Float[Tensor, "planes"], pixels: int, most: int
) -> tuple[Float[Tensor, "n 6"], Float[Tensor, "n"]]:
    """Return a coloured point for each pixel of each depth map, up to about `most`, and a weight for sampling it.

    The weight favours textured points that other depth maps confirm, and that none sees through.
    """
    cameras = [photo.camera for photo in photos]
    neighbours = {index: np.argsort(separation(cameras, index))[:SOURCES] for index in spread(cameras, MAX_REFERENCES)}
    pixels = min(pixels, most // len(neighbours))
    needed = {*neighbours, *np.concatenate([*neighbours.values()])}
    small = {index: Thumbnail.of(photos[index], pixels, depths.device) for index in needed}
    prior = partial(hull_cost, views) if (views := silhouettes(photos, depths.device)) else None

    def match(index: int) -> Tensor:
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
