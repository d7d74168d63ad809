"""The generated captures show what they promise, where their cameras say it is."""

import runpy
import sys

import cv2
import numpy as np
import pytest
import torch

from dataparsers.reading import read_capture
from dataparsers.samples import write_rig, write_room
from dataparsers.samples.output import aimed
from dataparsers.samples.rig import ball_centre
from dataparsers.samples.shapes import Paint, ball, box, rod
from dataparsers.samples.tracer import TracedImage
from splatcore.cameras.lens import Lens
from splatcore.errors import InputError


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    out = tmp_path_factory.mktemp("rig")
    write_rig(out, cameras=6)
    return read_capture(out)


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    out = tmp_path_factory.mktemp("room")
    write_room(out, views=5)
    return read_capture(out)


def pixels_of(view, points):
    return view.camera.project(torch.tensor(np.array(points)))[0].numpy()


def test_traced_surfaces_are_where_the_shapes_are():
    paint = Paint("ffffff", "ffffff")
    shapes = [ball((0, 3, 0), 1, paint), rod((3, 0, -1), (3, 0, 1), 0.8, paint), box((-4, -1, -1), (-2, 1, 2), paint)]
    exposure = TracedImage.blank(aimed(Lens.panorama(128, 64), (0, 0, 0), (0, 1, 0))).with_shapes(shapes, 0)
    hit = np.isfinite(exposure.distances)
    x, y, z = (exposure.rays[hit] * exposure.distances[hit, None]).T
    on_ball = np.isclose(x**2 + (y - 3) ** 2 + z**2, 1) & (y < 3)
    on_rod = np.isclose((x - 3) ** 2 + y**2 + (z - z.clip(-1, 1)) ** 2, 0.8**2) & (x < 3)
    on_box = np.isclose(x, -2) & (abs(y) <= 1) & (abs(z - 0.5) <= 1.5)
    assert (on_ball | on_rod | on_box).all() and on_box.any() and (z[on_rod] > 1.5).any()
    solid_angles = np.hypot(*exposure.rays[hit][on_ball, :2].T) * (2 * np.pi / 256) ** 2
    assert solid_angles.sum() == pytest.approx(2 * np.pi * (1 - np.sqrt(8 / 9)), rel=0.02)


def test_the_rig_holds_out_inner_cameras_and_has_no_points(rig):
    assert (rig.frame_count, rig.fps, rig.points) == (12, 30, None)
    assert [view.split for view in rig.views] == ["train", "train", "test", "test", "train", "train"]


def test_the_ball_is_fast_and_lands_where_the_cameras_project_it(rig):
    steps, errors = [], []
    for view in rig.views:
        track = pixels_of(view, [ball_centre(frame) for frame in range(rig.frame_count)])
        steps.append(np.linalg.norm(np.diff(track, axis=0), axis=1))
        for frame, centre in enumerate(track):
            red, green, blue = view.photo(frame).pixels.astype(float).transpose(2, 0, 1)
            # The ball is red and yellow, and nothing else so large has so little blue.
            ball_pixels = cv2.morphologyEx((blue < 0.22 * red).astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7)))
            _, _, statistics, centroids = cv2.connectedComponentsWithStats(ball_pixels)
            found = centroids[1 + statistics[1:, cv2.CC_STAT_AREA].argmax()] + 0.5
            errors.append(np.linalg.norm(found - centre))
    assert np.median(errors) < 0.5 and max(errors) < 1.5
    assert 8 < np.mean(steps) < 12


def test_the_lantern_enters_partway(rig):
    for view in rig.views:
        tops = np.array([view.photo(frame).pixels[:60] for frame in (0, 4, 11)], int)
        red, green, blue = np.moveaxis(tops, -1, 0)
        violet = ((blue > green + 25) & (red > green + 25) & (blue > 0.9 * red)).sum((1, 2))
        assert violet[0] == violet[1] == 0 and violet[2] > 400


def test_the_rooms_points_have_the_colours_of_the_held_out_panoramas(room):
    test = [view for view in room.views if view.split == "test"]
    assert len(test) == 2 and len(room.points.positions) > 2000
    for view in test:
        x, y = pixels_of(view, room.points.positions).astype(int).T
        assert np.median(np.abs(view.photo().pixels[y, x] / 255 - room.points.colours)) < 0.015


def test_thin_rods_lie_near_both_poles_and_cross_the_seam(room):
    for view in room.views:
        red, green, blue = view.photo().pixels.astype(float).transpose(2, 0, 1)
        cap = len(red) // 10
        brass, coral, teal = (blue < 0.5 * red)[:cap], (red > 1.3 * blue)[-cap:], green > 1.3 * red
        assert 0 < brass.mean() < 0.5 and 0 < coral.mean() < 0.5
        assert (teal[:, 0] & teal[:, -1])[4 * cap : 6 * cap].any()


def test_the_seed_decides_the_files(tmp_path):
    files = []
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        write_room(tmp_path / name, views=5, width=32, seed=seed)
        files.append([(tmp_path / name / file).read_bytes() for file in ("points.ply", "images/pano00.png")])
    assert files[0] == files[1] and not set(files[0]) & set(files[2])


@pytest.mark.parametrize("options", [{"cameras": 2}, {"width": 0}, {"frames": 0}])
def test_impossible_rigs_are_refused_before_anything_is_written(tmp_path, options):
    with pytest.raises(InputError):
        write_rig(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_command_writes_a_capture_but_never_over_one(tmp_path, monkeypatch):
    monkeypatch.setattr(
        sys, "argv", ["samples", "rig", str(tmp_path), "--frames", "2", "--width", "32", "--height", "18"]
    )
    runpy.run_module("dataparsers.samples", run_name="__main__")
    assert read_capture(tmp_path).frame_count == 2
    with pytest.raises(SystemExit, match="not an empty folder"):
        runpy.run_module("dataparsers.samples", run_name="__main__")
