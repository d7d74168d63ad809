"""Seeding new content: Gaussians where several cameras agree on something that the scene does not explain."""

from collections.abc import Sequence

import torch
from jaxtyping import Bool
from torch import Tensor

from splatcore.cameras.photo import EMPTY
from splatcore.init.stereo import pixel_under, trial_depths
from splatcore.render.gaussians import Gaussians
from splatcore.train.targets import Target

RAYS = 1500  # the most that are tried in an ordinary frame
PIXELS_PER_RAY = 4
DEPTHS = 128
NEAREST, FURTHEST = 2.0, 2.5  # times the near plane, and times the scene's distance
COLOUR_TOLERANCE = 0.25  # summed RGB difference
MIN_VOTES, MIN_SHARE = 2.5, 0.4  # cameras that agree in colour; the score, of 1
RADIUS, OPACITY = 1.0, 0.5  # pixels


def seed_new_content(
    photos: Sequence[Target],
    unexplained: Sequence[Bool[Tensor, "height width"]],
    near: float,
    distance: float,
    sh_degree: int,
    generator: torch.Generator,
    effort: float,
) -> Gaussians:
    """Sample unexplained pixels, and return a sphere at the best depth along each one's ray, if that scores enough.

        score = (cameras that agree in colour + cameras in which the point is unexplained) / (2 · cameras in view + 2)

    Both count alike. Round a dome, most cameras see the far side of an object, and can confirm only its outline. No
    point is taken that a matte shows to be empty.
    """
    share = min(1 / PIXELS_PER_RAY, effort * RAYS / max(1, sum(int(mask.sum()) for mask in unexplained)))
    depths = trial_depths(NEAREST * near, FURTHEST * distance, DEPTHS).to(unexplained[0].device)
    rays, shades, radii = [], [], []
    for photo, mask in zip(photos, unexplained, strict=True):
        pixels = mask.nonzero()
        pixels = pixels[torch.rand(len(pixels), generator=generator).to(pixels.device) < share]
        rays.append(photo.camera.unproject(pixels.flip(1)[:, None] + 0.5, depths))
        shades.append(photo.pixels[pixels[:, 0], pixels[:, 1]] / 255)
        radii.append((RADIUS * depths / photo.camera.lens.fy).expand(len(pixels), -1))
    points, colours, radius = torch.cat(rays), torch.cat(shades), torch.cat(radii)

    agreeing, wanting, seeing = radius.new_zeros(3, *radius.shape)
    possible = torch.ones_like(radius, dtype=torch.bool)
    for photo, mask in zip(photos, unexplained, strict=True) if len(points) else ():
        if photo.absent:
            continue
        index, inside = pixel_under(photo.camera, points)
        if photo.alpha is not None:
            empty = (photo.alpha <= EMPTY) & (photo.weights() > 0)
            possible &= ~(inside & empty.flatten()[index])
        wanted = inside & mask.flatten()[index]
        ray, depth = wanted.nonzero().T
        difference = (photo.pixels.flatten(0, 1)[index[ray, depth]] / 255 - colours[ray]).abs().sum(1)
        agreeing[ray, depth] += (1 - (difference / COLOUR_TOLERANCE) ** 2).clamp(min=0)
        wanting += wanted
        seeing += inside
    score, best = ((possible & (agreeing >= MIN_VOTES)) * (agreeing + wanting) / (2 * seeing + 2)).max(1)
    found = (score > MIN_SHARE).nonzero()[:, 0]
    return Gaussians.spheres(points[found, best[found]], radius[found, best[found]], colours[found], OPACITY, sh_degree)
