"""The visual hull: where the photos' alpha leaves room for anything. It places even a subject that has no texture."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import Photo
from splatcore.cameras.spacing import spread
from splatcore.init.stereo import pixel_under

SILHOUETTES, PIXELS = 16, 100_000  # the most photos that guide stereo, and the size at which they are used
REACH = 0.05  # of a picture's height: a point that misses the subject by this much costs in full
WEIGHT = 6.0  # of the mean cost, beside that of matching
TRIES = 100  # for each point that is to fill the hull
WITNESSES = 0.5  # More than this share of the cameras must have such a point in view.


@dataclass(frozen=True)
class Silhouette:
    camera: Camera
    miss: Float[Tensor, "height width"]
    """How far each pixel is from any that is not known to be empty, in units of REACH and at most 1."""

    @staticmethod
    def of(photo: Photo, device: torch.device) -> Silhouette:
        small = photo.within(PIXELS)
        distance = cv2.distanceTransform(np.asarray(small.empty, np.uint8), cv2.DIST_L2, 3)
        return Silhouette(small.camera, torch.tensor(distance / (REACH * len(distance))).clamp(max=1).to(device))

    def misses(self, points: Float[Tensor, "... 3"], unseen: float | Tensor) -> Float[Tensor, "..."]:
        """Return the miss of each point's pixel, or `unseen` for a point outside the picture."""
        index, inside = pixel_under(self.camera, points)
        return self.miss.flatten()[index].where(inside, unseen)


def silhouettes(photos: Sequence[Photo], device: torch.device) -> list[Silhouette]:
    """Return the silhouettes of some of the photos that have alpha, from all around the scene."""
    matted = [photo for photo in photos if photo.alpha is not None]
    chosen = spread([photo.camera for photo in matted], SILHOUETTES) if matted else []
    return [Silhouette.of(matted[index], device) for index in chosen]


def hull_cost(views: Sequence[Silhouette], points: Float[Tensor, "... 3"]) -> Float[Tensor, "..."]:
    """Return stereo's cost for points that miss the subject.

    A point that a camera cannot see costs as much as its average pixel, or depths would flee to where none can object.
    """
    return WEIGHT / len(views) * torch.stack([view.misses(points, view.miss.mean()) for view in views]).sum(0)


def within_hull(photos: Sequence[Photo], points: Float[Tensor, "n 3"]) -> Bool[Tensor, "n"]:
    """Say which points no photo shows to be empty space."""
    inside = torch.ones(len(points), dtype=torch.bool)
    for photo in photos:
        if photo.alpha is not None and len(points):
            inside &= Silhouette.of(photo, points.device).misses(points, 0) == 0
    return inside


def fill_hull(
    photos: Sequence[Photo], depths: Float[Tensor, "planes"], count: int, generator: torch.Generator
) -> Float[Tensor, "n 6"]:
    """Return up to `count` coloured points, spread through the part of the hull that most cameras have in view.

    They are tried along rays through the subject, between the first and the last of `depths`.
    """
    small = [photo.within(PIXELS) for photo in photos]
    views, found = [Silhouette.of(photo, depths.device) for photo in small], []
    for photo in small:
        if len(pixels := torch.from_numpy(np.argwhere(np.asarray(photo.surfaces))[:, ::-1].copy())):
            tries = TRIES * count // len(small)
            places = pixels[torch.randint(len(pixels), (tries,), generator=generator)]
            along = torch.lerp(depths[0], depths[-1], torch.rand(tries, generator=generator))
            found.append(photo.camera.unproject(places + torch.rand(tries, 2, generator=generator), along))
    points = torch.cat(found)
    for view in views:
        points = points[view.misses(points, 0) == 0]
    colours, seeing = torch.zeros(len(points), 3), torch.zeros(len(points), 1)
    for photo in small:
        index, inside = pixel_under(photo.camera, points)
        colours += torch.tensor(photo.pixels).flatten(0, 1)[index] * inside[:, None] / 255
        seeing += inside[:, None]
    cloud = torch.cat([points, colours / seeing], 1)[seeing[:, 0] > WITNESSES * len(small)]
    return cloud[torch.randperm(len(cloud), generator=generator)[:count]]
