"""Seeded Gaussians and cameras."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.render.gaussians import row_width

CPU = torch.device("cpu")
NEAR = 0.05
PINHOLE = Lens("pinhole", 53, 37, 40.0, 44.0, 25.0, 19.5)
PANORAMA = Lens.panorama(75, 38)
HEMISPHERE = Lens.hemisphere(43, 38)
FISHEYE = Lens("fisheye", 75, 45, 12.0, 13.0, 36.0, 23.5)  # Its corners reach beyond the point behind it.


def at_origin(lens):
    return Camera(lens, np.eye(3), np.zeros(3))


def posed(lens, seed):
    return Camera(lens, Rotation.random(random_state=seed).as_matrix(), np.random.default_rng(seed).normal(0, 0.2, 3))


def random_rows(count, seed, sh_degree=0, log_scale=-1.8):
    """Gaussians all around the origin, so that some lie behind a pinhole and some on a panorama's poles."""
    generator = torch.Generator().manual_seed(seed)
    rows = torch.randn(count, row_width(sh_degree), generator=generator)
    rows[:, :3] *= 1.5
    rows[:, 3:6] = rows[:, 3:6] * 0.7 + log_scale
    rows[:, 10] *= 2
    rows[:, 14:] *= 0.3
    return rows


def one_row(mean, scales, quat=(1, 0, 0, 0), logit=2.0):
    return torch.tensor([[*mean, *np.log(scales), *quat, logit, 1.0, 0.5, -0.5]], dtype=torch.float32)
