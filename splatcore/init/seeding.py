"""The seed points from which a fit starts: the capture's own, and more from its depth maps or from stereo."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Float
from scipy.spatial import KDTree
from torch import Tensor

from splatcore.cameras.photo import Photo
from splatcore.cameras.spacing import spread
from splatcore.init.cloud import CANDIDATES, PLANES, stereo_cloud
from splatcore.init.hull import fill_hull, within_hull
from splatcore.init.stereo import trial_depths
from splatcore.init.storey import Storey
from splatcore.init.survey import MIN_POINTS, Survey
from splatcore.render.gaussians import Gaussians

SWEEP = (0.45, 1.3)  # times the closest and the furthest depth known
NEAR_PLANE = 0.2  # times the closest depth known
CHOICE = 16  # the fewest pixels of all depth maps together, for each seed
MAX_SPACING = 0.03  # radians, from the nearest camera
# Seeds start large and opaque. If the background shows through them, fog in front is as good a fit as the wall.
SIZE, OPACITY = 1.8, 0.7  # The size is times the gap between seeds.
FEW_PHOTOS, SMALLEST = 30, 0.45  # More photos leave no room for fog, so their seeds may be smaller, down to this share.
# A few cameras around a subject cannot match it. Faint seeds through its hull can become surfaces, or smoke.
FEW_CAMERAS, MOSTLY_EMPTY, FAINT_OPACITY = 10, 0.5, 0.05


@dataclass(frozen=True)
class Seeds:
    """Coloured points, and the scale of the scene that they describe."""

    positions: Float[Tensor, "n 3"]
    colours: Float[Tensor, "n 3"]
    spacing: Float[Tensor, "n"]
    """The RMS distance to the three nearest seeds, or less where there are many photos."""
    distance: float
    """The median distance from a camera to what it sees: the unit of every length in fitting."""
    near: float
    """The near plane. It hides what other cameras saw of a camera itself, and of the wall that it hangs on."""
    opacity: float = OPACITY

    @property
    def sizes(self) -> Float[Tensor, "n"]:
        return SIZE * self.spacing

    def spheres(self) -> Gaussians:
        return Gaussians.spheres(self.positions, self.sizes, self.colours, self.opacity, 0)


def seed(survey: Survey, count: int, stereo_pixels: int | None) -> Seeds:
    """Return about `count` seeds, on the CPU. At most half are the capture's own points, unless there is no stereo.

    Stereo runs on the survey's device, and matches thumbnails of `stereo_pixels`. With None, the seeds are the points
    alone.
    """
    photos, generator = survey.photos, torch.Generator().manual_seed(0)
    cameras, cloud, opacity = [photo.camera for photo in photos], survey.known[:count], OPACITY
    if stereo_pixels and len(spread(cameras, 2)) > 1:
        depths = trial_depths(SWEEP[0] * survey.closest, SWEEP[1] * survey.furthest, PLANES)
        if _is_stage(photos) and len(filling := fill_hull(photos, depths, count, generator)) >= MIN_POINTS:
            cloud, opacity = filling, FAINT_OPACITY
        else:
            dense = _matched(survey, depths, stereo_pixels, max(CANDIDATES, CHOICE * count), generator)
            cloud = torch.cat([cloud[: count // 2], dense])[:count]
    positions, colours = cloud[:, :3].contiguous(), cloud[:, 3:].contiguous()
    gaps = KDTree(positions.numpy()).query(positions.numpy(), k=[2, 3, 4])[0]
    spacing = torch.tensor(gaps).square().mean(1).sqrt().float()
    # Stray points would otherwise start as blobs that fill the view.
    nearest_camera = torch.tensor(KDTree([camera.centre for camera in cameras]).query(positions.numpy())[0]).float()
    spacing = torch.minimum(spacing, MAX_SPACING * nearest_camera).clamp(min=1e-4 * survey.distance)
    spacing *= min(max((FEW_PHOTOS / len(photos)) ** 0.5, SMALLEST), 1)
    return Seeds(positions, colours, spacing, survey.distance, NEAR_PLANE * survey.closest, opacity)


def _matched(
    survey: Survey, depths: Float[Tensor, "planes"], pixels: int, most: int, generator: torch.Generator
) -> Float[Tensor, "n 6"]:
    """Return stereo's points, in a random order that favours those with more weight."""
    photos, cameras = survey.photos, [photo.camera for photo in survey.photos]
    rooms = len(survey.known) and any(camera.lens.panoramic for camera in cameras)
    storey = Storey.of(cameras, survey.known[:, :3]) if rooms else None
    dense, weights = stereo_cloud(photos, depths.to(survey.device), pixels, most, storey)
    if (inside := within_hull(photos, dense[:, :3])).sum() >= MIN_POINTS:
        dense, weights = dense[inside], weights[inside]
    return dense[(weights / torch.empty_like(weights).exponential_(generator=generator)).argsort(descending=True)]


def _is_stage(photos: Sequence[Photo]) -> bool:
    """Say whether a few cameras, with no depth maps, look at a subject in empty space."""
    empty = (None if photo.depth is not None else photo.empty for photo in photos)
    return 2 < len(photos) <= FEW_CAMERAS and all(mask is not None and mask.mean() > MOSTLY_EMPTY for mask in empty)
