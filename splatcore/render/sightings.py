"""How much of each Gaussian some cameras see, and from which side."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import size_within
from splatcore.cameras.spacing import spread
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import project
from splatcore.render.rasterizer import gather

CAMERAS, PIXELS = 64, 2**18  # the most that are looked through, and the most pixels of each


@dataclass(frozen=True)
class Sightings:
    centres: Float[Tensor, "cameras 3"]
    coverage: Float[Tensor, "cameras n"]
    """The pixels that each Gaussian colours in each camera, counted by its blending weight and their area."""

    @staticmethod
    def of(gaussians: Gaussians, cameras: Sequence[Camera], near: float) -> Sightings:
        shapes, coverage = gaussians.matte(), []
        chosen = [cameras[index] for index in spread(cameras, CAMERAS)]
        for camera in chosen:
            small = camera.resized(*size_within((camera.lens.width, camera.lens.height), PIXELS))
            area = small.lens.area_weights().to(shapes.rows.device).expand(3, -1, -1)
            coverage.append(gather(project(shapes, small, near), small.lens, area).colour[:, 0].cpu())
        return Sightings(torch.stack([torch.tensor(each.centre).float() for each in chosen]), torch.stack(coverage))
