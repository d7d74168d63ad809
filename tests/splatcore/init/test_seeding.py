from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

from dataparsers.reading import read_capture
from dataparsers.samples.furniture import HEIGHT
from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import Photo
from splatcore.init.seeding import seed
from splatcore.init.storey import Storey
from splatcore.init.survey import Survey
from tests.support.scenes import CPU, PINHOLE


def wall_photos(unit):
    """A textured wall at z = 4 + x / 4, from a row of cameras."""
    texture = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    lens, photos = PINHOLE.resized(106, 74), []
    for x in np.linspace(-0.8, 0.8, 6):
        rays = lens.rays(lens.pixel_centres()).numpy()
        hits = rays * ((4 + x / 4) / (1 - rays[..., :1] / 4)) + [x, 0, 0]
        pixels = texture[(hits[..., 1] * 5 + 32).astype(int), (hits[..., 0] * 5 + 32).astype(int)]
        photos.append(Photo(Camera(lens, np.eye(3), np.array([-x * unit, 0, 0])), pixels))
    return photos


@pytest.mark.parametrize("unit", [1, 1000, 0.001])
def test_stereo_finds_a_wall_without_points_in_any_units(unit):
    seeds = seed(Survey.of(wall_photos(unit), None, CPU), 1500, 8000)
    x, _, z = seeds.positions.T / unit
    shared = x.abs() < 2  # Further out, too few cameras see the wall.
    assert len(z) == 1500 and ((z - 4 - x / 4)[shared].abs() < 0.15).float().mean() > 0.9
    assert seeds.distance / unit == pytest.approx(4, rel=0.1) and seeds.near < 2 * unit


def test_panoramas_seed_the_surfaces_that_the_true_points_lie_on(room):
    capture = read_capture(room)
    seeds = seed(Survey.of([view.photo() for view in capture.views], None, CPU), 8000, 20_000)
    assert np.median(KDTree(seeds.positions).query(capture.points.positions)[0]) < 0.1


def test_masked_pixels_give_no_seeds():
    mask = np.ones((74, 106), bool)
    mask[37:] = False
    seeds = seed(Survey.of([replace(photo, mask=mask) for photo in wall_photos(1)], None, CPU), 1500, 8000)
    assert torch.all(seeds.positions[:, 1] < 0)


@pytest.mark.parametrize("roof", [True, False])
def test_the_floor_and_any_ceiling_are_found_among_stray_points(room, roof):
    capture = read_capture(room)
    points = capture.points.positions[roof | (capture.points.positions[:, 2] < 1.3)]
    strays = np.random.default_rng(0).normal(0, 20, (len(points) // 5 * roof, 3))
    storey = Storey.of([view.camera for view in capture.views], torch.tensor(np.vstack([points, strays])).float())
    assert (storey.floor, storey.ceiling) == pytest.approx((0, HEIGHT if roof else np.inf), abs=0.05)
