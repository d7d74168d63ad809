"""Cameras and Gaussians to time. Every camera stands at the origin."""

from pathlib import Path

import numpy as np
import torch

from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.render.gaussians import LOG_SCALES, LOGIT, MEANS, row_width
from splatcore.train.targets import Target

SIGMA = 2.0  # pixels, the median size of a random splat


def panorama(width: int, height: int) -> Camera:
    return Camera(Lens.panorama(width, height), np.eye(3), np.zeros(3))


def noise(camera: Camera, device: torch.device) -> Target:
    return Target(camera, torch.randint(256, (camera.lens.height, camera.lens.width, 3), dtype=torch.uint8), None).to(
        device
    )


def pinhole(width: int, height: int) -> Camera:
    return Camera(
        Lens("pinhole", width, height, 0.8 * width, 0.8 * width, width / 2, height / 2), np.eye(3), np.zeros(3)
    )


def random_scene(count: int, sh_degree: int, camera: Camera) -> torch.Tensor:
    """Gaussians of random shape and opacity, every one of them in view."""
    lens, rows = camera.lens, torch.randn(count, row_width(sh_degree))
    depth = 2 + 4 * torch.rand(count)
    rows[:, MEANS] = camera.unproject(torch.rand(count, 2) * torch.tensor([lens.width, lens.height]), depth)
    rows[:, LOG_SCALES] = 0.6 * rows[:, LOG_SCALES] + (SIGMA * depth / lens.fy).log()[:, None]
    rows[:, LOGIT] *= 1.5
    return rows


def trained_scene(path: Path) -> torch.Tensor:
    """A splat file, moved in front of the camera so that it fills the view's height."""
    import gsply

    data = gsply.plyread(str(path))
    rows = torch.tensor(np.column_stack([data.means, data.scales, data.quats, data.opacities, data.sh0])).float()
    low, high = rows[:, MEANS].quantile(torch.tensor([0.01, 0.99]), dim=0)
    rows[:, MEANS] += torch.tensor([0, 0, 1.5 * (high - low).max()]) - (low + high) / 2
    return rows
