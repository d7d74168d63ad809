"""Seeds for the sky, which has no points, and which stereo puts among the roofs.

Sky is what lies above the horizon, is blue or bright, and looks the same in one direction from
every camera. A ceiling can be all of that, so a direction also needs to be clear of points.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from jaxtyping import Float
from scipy.spatial import KDTree
from torch import Tensor

from splatcore.cameras.photo import Photo, Points
from splatcore.cameras.spacing import spread
from splatcore.cameras.upright import upright_axes
from splatcore.init.neighbours import nearest_points
from splatcore.init.seeding import Seeds
from splatcore.init.stereo import Thumbnail, sample

DIRECTIONS = 6_000  # over the upper half of the sphere
PANORAMAS, PIXELS = 16, 512 * 256
FAR = 30.0  # times the distance of the furthest seeds
ALIKE = 0.06  # the most by which a channel may differ from its median
BLUE, BRIGHT = 0.08, 0.8  # blue over red; the darkest channel
CLEAR = 0.05  # radians from any point
MIN_SHARE = 0.1  # of the directions. Less is a window or a lamp.


def with_sky(seeds: Seeds, photos: Sequence[Photo], points: Points | None, most: int) -> Seeds:
    """Return the seeds with those that lie on the sky replaced by up to `most` on a far dome."""
    panoramas = [photo for photo in photos if photo.camera.lens.panoramic]
    chosen = spread([photo.camera for photo in panoramas], PANORAMAS)
    views = [Thumbnail.of(panoramas[index], PIXELS, torch.device("cpu")) for index in chosen]
    centres = torch.tensor([view.camera.centre.tolist() for view in views])
    far = FAR * float(
        (seeds.positions - centres.mean(0)).norm(dim=1)[:: len(seeds.positions) // 10**5 + 1].quantile(0.99)
    )
    directions = _dome(DIRECTIONS) @ torch.tensor(upright_axes([photo.camera for photo in photos])).float()
    dome = centres.mean(0) + far * directions
    seen = torch.stack([sample(view.features[:3], view.camera, dome)[0].T for view in views])
    colours = seen.median(0).values
    agreeing = (seen - colours).abs().amax(2) < ALIKE
    skyish = (colours[:, 2] > colours[:, 0] + BLUE) | (colours.amin(1) > BRIGHT)
    if points is not None:
        positions = torch.tensor(points.positions).float()
        for agrees, centre in zip(agreeing, centres, strict=True):
            toward = torch.nn.functional.normalize(positions - centre).nan_to_num()
            agrees &= torch.from_numpy(KDTree(toward).query(directions, distance_upper_bound=CLEAR)[0] > CLEAR)
    sky = skyish & (agreeing.float().mean(0) > 0.5)
    if len(views) < 3 or sky.float().mean() < MIN_SHARE:
        return seeds

    nearest = nearest_points(centres, seeds.positions, 1)[:, 0]
    toward = torch.nn.functional.normalize(seeds.positions - centres[nearest])
    way = nearest_points(directions, toward, 1)[:, 0]
    gap = math.sqrt(math.tau / DIRECTIONS)
    kept = ~(
        sky[way]
        & ((directions[way] - toward).norm(dim=1) < gap)
        & ((seeds.colours - colours[way]).abs().amax(1) < 2 * ALIKE)
    )
    every = math.ceil(int(sky.sum()) / most)
    added = sky.nonzero()[::every, 0]
    return replace(
        seeds,
        positions=torch.cat([seeds.positions[kept], dome[added]]),
        colours=torch.cat([seeds.colours[kept], colours[added]]),
        spacing=torch.cat([seeds.spacing[kept], torch.full((len(added),), far * gap * math.sqrt(every))]),
    )


def _dome(count: int) -> Float[Tensor, "count 3"]:
    """Evenly spread, on Fibonacci's spiral."""
    height, turn = (torch.arange(count) + 0.5) / count, torch.arange(count) * math.pi * (3 - math.sqrt(5))
    level = (1 - height * height).sqrt()
    return torch.stack([level * turn.cos(), level * turn.sin(), height], 1)
