"""A first look at a scene, before any seeds: how far away it lies, and how much of it there is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from scipy.spatial import KDTree
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import Photo, Points
from splatcore.cameras.spacing import spread
from splatcore.errors import InputError
from splatcore.init.cloud import CANDIDATES, MAX_REFERENCES, PLANES, stereo_cloud
from splatcore.init.hull import within_hull
from splatcore.init.stereo import trial_depths

COARSE_SWEEP = (0.7, 300.0)  # times the gap between neighbouring cameras
COARSE_PIXELS = 2_500  # of the thumbnails that find the range of depths
MIN_POINTS = 100  # fewer say little about the scene
SAMPLED = 10_000  # of the capture's points
PLACE = 0.5  # of the median distance from a point to its nearest camera: panoramas closer than that share a place
OVERLAP = 0.4  # What panoramas show grows as this power of their places.


@dataclass(frozen=True)
class Survey:
    photos: Sequence[Photo]
    device: torch.device
    known: Float[Tensor, "n 6"]
    """The capture's own usable points with their colours, shuffled."""
    closest: float
    distance: float
    furthest: float
    """The depths of what the cameras see, at the first, the middle and the last percentile."""
    extent: float
    """About how many pictures it takes to show everything once."""

    @staticmethod
    def of(photos: Sequence[Photo], points: Points | None, device: torch.device) -> Survey:
        """Measure the scene by its points and depth maps or, where those are too few, by coarse stereo."""
        if all((surfaces := photo.surfaces) is not None and not surfaces.any() for photo in photos):
            raise InputError(
                "Every training picture of the first frame is wholly transparent, so there is nothing to fit."
            )
        cameras = [photo.camera for photo in photos]
        known = torch.tensor(np.empty((0, 6)) if points is None else np.hstack([points.positions, points.colours]))
        known = known.float()[known.float().isfinite().all(1)]
        known = known[within_hull(photos, known[:, :3])]
        known = known[torch.randperm(len(known), generator=torch.Generator().manual_seed(0))]
        sample = known[:SAMPLED, :3]
        seen = torch.cat([*_seen_depths(cameras, sample), *map(_measured_depths, photos)])
        if len(seen) < MIN_POINTS:
            seen = torch.cat(_seen_depths(cameras, sample := _coarse_points(photos, device)))
        closest, distance, furthest = np.quantile(seen, [0.01, 0.5, 0.99]).tolist()
        return Survey(photos, device, known, closest, distance, furthest, _extent(cameras, sample))


def _measured_depths(photo: Photo) -> Float[Tensor, "observations"]:
    depth = None if photo.depth is None else photo.within(COARSE_PIXELS).depth
    return torch.empty(0) if depth is None else torch.from_numpy(depth[depth > 0])


def _seen_depths(cameras: Sequence[Camera], points: Float[Tensor, "n 3"]) -> list[Float[Tensor, "in_view"]]:
    found = []
    for index in spread(cameras, MAX_REFERENCES):
        pixels, depth = cameras[index].project(points)
        size = pixels.new_tensor([cameras[index].lens.width, cameras[index].lens.height])
        found.append(depth[((pixels >= 0) & (pixels <= size)).all(1) & (depth > 0)])
    return found


def _coarse_points(photos: Sequence[Photo], device: torch.device) -> Float[Tensor, "n 3"]:
    """Find points by coarse stereo, from close by to all but infinity."""
    cameras = [photo.camera for photo in photos]
    centres = np.unique([camera.centre for camera in cameras], axis=0)
    if len(spread(cameras, 2)) < 2:
        raise InputError(
            "The capture has no points, and its training cameras all stand in one place: depth is unknown."
        )
    baseline = float(np.median(KDTree(centres).query(centres, k=2)[0][:, 1]))
    depths = baseline * trial_depths(*COARSE_SWEEP, PLANES)
    cloud, weights = stereo_cloud(photos, depths.to(device), COARSE_PIXELS, CANDIDATES)
    return cloud[weights >= weights.quantile(0.7), :3][:: max(1, len(cloud) // 30_000)]


def _extent(cameras: Sequence[Camera], points: Float[Tensor, "n 3"]) -> float:
    """A pinhole has a share of the points in view. A panorama has all, but shows well only those near its place."""
    if len(points) < MIN_POINTS:
        return 1
    if not any(camera.lens.panoramic for camera in cameras):
        in_view = float(np.mean([*map(len, _seen_depths(cameras, points))]))
        return min(len(points) / max(in_view, 1), len(cameras))
    centres, places = np.array([camera.centre for camera in cameras]), 0
    reach = PLACE * np.median(KDTree(centres).query(points.numpy())[0])
    while len(centres):
        centres, places = centres[np.linalg.norm(centres - centres[0], axis=1) > reach], places + 1
    return float(places**OVERLAP)
