"""Calibrations in their makers' other dialects, and with the slips that people make in them."""

import json
import re
from functools import partial

import cv2
import numpy as np
import pytest
import torch

from dataparsers.reading import read_capture
from splatcore.errors import InputError
from tests.dataparsers.capture.test_pairing import POSES, assert_is_the_rig
from tests.dataparsers.formats.test_layouts import BROWN, FISHEYE, TERMS, assert_shows_what_colmap_projects
from tests.dataparsers.test_reading_errors import assert_refused
from tests.support import capture_writers as scene
from tests.support.capture_writers import CX, CY, FX, FY, HEIGHT, WIDTH, edit_json, save_json


@pytest.mark.parametrize("write", [scene.write_anipose, scene.write_easymocap, scene.write_panoptic])
def test_a_point_falls_in_the_pixel_that_opencv_says(tmp_path, write):
    write(tmp_path)
    pose = np.array(scene.rotation_vector(0)), np.array(scene.translation(0))
    indices = cv2.projectPoints(scene.POINTS, *pose, np.array(scene.OPENCV_K, float), None)[0][:, 0]
    ours = read_capture(tmp_path).views[0].camera.project(torch.tensor(scene.POINTS))[0]
    np.testing.assert_allclose(ours, indices + 0.5, atol=1e-6)


def test_metashapes_two_focal_lengths(tmp_path):
    scene.write_metashape(tmp_path, {"fx": FX, "fy": FY, "cx": CX, "cy": CY, **TERMS})
    assert_shows_what_colmap_projects(read_capture(tmp_path).views[0], *BROWN)


def test_easyvolcaps_fisheye(tmp_path):
    scene.write_easymocap(tmp_path)
    with (tmp_path / "intri.yml").open("a") as file:
        file.write("rdist_cam1: !!opencv-matrix\n  rows: 3\n  cols: 1\n  dt: d\n  data: [0.7, 0.1, 0.0]\n")
    assert_shows_what_colmap_projects(read_capture(tmp_path).views[0], *FISHEYE)


@pytest.mark.parametrize("frames", [1, 2])
def test_blenders_files(tmp_path, frames):
    for split, cameras in (("train", (0, 1)), ("test", (2,))):
        entries = []
        for number, camera in enumerate(cameras):
            for time in range(frames):
                scene.save_image(tmp_path / f"{split}/r_{number}_{time}.png", scene.picture(camera, time))
                entries.append(
                    {
                        "file_path": f"./{split}/r_{number}_{time}",
                        "transform_matrix": scene.gl_pose(camera),
                        "time": time,
                    }
                )
        save_json(tmp_path / f"transforms_{split}.json", {"camera_angle_x": np.pi / 2, "frames": entries})
    capture = read_capture(tmp_path)
    views = sorted(capture.views, key=lambda view: view.split, reverse=True)
    assert ([view.split for view in views], capture.frame_count) == (["train", "train", "test"], frames)
    np.testing.assert_allclose([view.camera.centre for view in views], scene.CENTRES, atol=1e-9)
    lens = views[2].camera.lens
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx((WIDTH / 2, WIDTH / 2, WIDTH / 2, HEIGHT / 2))


def test_a_frames_lens_must_not_contradict_the_files(tmp_path):
    scene.write_transforms(tmp_path)
    edit_json(
        tmp_path / "transforms.json", lambda c: [frame.update(fl_x=FX + n) for n, frame in enumerate(c["frames"])]
    )
    assert_refused(lambda: read_capture(tmp_path), "fl_x", "70.0 for the whole file but 71.0 for images/cam2.png")
    edit_json(tmp_path / "transforms.json", lambda c: c.pop("fl_x"))
    assert [view.camera.lens.fx for view in read_capture(tmp_path).views] == [FX, FX + 1, FX + 2]


def test_point_colours_from_0_to_255(tmp_path):
    scene.write_dynamic(tmp_path / "a")
    np.savez(tmp_path / "a/init_pt_cld.npz", data=np.column_stack([scene.POINTS, scene.POINT_COLOURS]))
    scene.write_transforms(tmp_path / "b")
    (tmp_path / "b/points.ply").write_text((tmp_path / "b/points.ply").read_text().replace("uchar", "float"))
    for name in "ab":
        np.testing.assert_allclose(read_capture(tmp_path / name).points.colours, scene.POINT_COLOURS / 255)


def test_a_map_grids_coordinates_are_recentred_without_loss(tmp_path):
    offset = np.array([500_123.456, 5_400_987.654, 312.5])
    scene.write_transforms(tmp_path)

    def shift(content):
        for frame in content["frames"]:
            pose = np.round(frame["transform_matrix"], 6)
            pose[:3, 3] += offset
            frame["transform_matrix"] = pose.tolist()

    edit_json(tmp_path / "transforms.json", shift)
    assert read_capture(tmp_path).points is None
    scene.save_ply(tmp_path / "points.ply", scene.POINTS + offset)
    (tmp_path / "points.ply").write_text((tmp_path / "points.ply").read_text().replace("float", "double"))
    capture = read_capture(tmp_path)
    centres = np.array([view.camera.centre for view in capture.views])
    assert np.abs(centres).max() < 10
    np.testing.assert_allclose(centres + capture.origin, scene.CENTRES + offset, rtol=0, atol=1e-5)
    np.testing.assert_allclose(capture.points.positions + capture.origin, scene.POINTS + offset, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("lens", "words"),
    [
        ({"fl_x": 4.2, "fl_y": 4.2}, "millimetres"),
        ({"fl_x": 1.1, "fl_y": 1.5}, "fraction"),
        ({"cx": 0.5, "cy": 0.5}, "corner"),
    ],
)
def test_a_lens_that_is_not_in_pixels(tmp_path, lens, words):
    scene.write_transforms(tmp_path, **lens)
    assert_refused(lambda: read_capture(tmp_path), "transforms.json", words)


def test_reality_captures_csv_is_told_apart(tmp_path):
    scene.save_media(tmp_path, "stills")
    (tmp_path / "poses.csv").write_text("#name,x,y,alt,heading,pitch,roll,f,px,py,k1,k2,k3,k4,t1,t2\n")
    assert_refused(lambda: read_capture(tmp_path), "poses.csv", "COLMAP")


def test_spaces_and_nulls_that_say_nothing_change_nothing(tmp_path):
    scene.write_transforms(tmp_path, k1=None, camera_model=" OPENCV ", test_filenames=None, cy="25")
    edit_json(
        tmp_path / "transforms.json", lambda c: c["frames"][1].update(file_path="images/cam2.png ", mask_path=None)
    )
    (tmp_path / "transforms.json").write_text((tmp_path / "transforms.json").read_text().replace('"fl_x"', '"fl_x "'))
    assert_is_the_rig(read_capture(tmp_path), 1)


def leaves(content, path=()):
    """The path to each value, taking only the last item of a list."""
    yield path
    items = (
        content.items()
        if isinstance(content, dict)
        else [*enumerate(content)][-1:]
        if isinstance(content, list)
        else ()
    )
    for key, value in items:
        yield from leaves(value, (*path, key))


@pytest.mark.parametrize(
    ("write", "file"),
    [
        (partial(scene.write_transforms, kind="timed"), "transforms.json"),
        (scene.write_dynamic, "train_meta.json"),
        (scene.write_immersive, "models.json"),
        (scene.write_panoptic, "calibration_160906_band1.json"),
        (POSES["openmvg"], "sfm_data.json"),
        (POSES["opensfm"], "reconstruction.json"),
        (scene.write_360roam, "pose_c2w.json"),
    ],
)
def test_no_wrong_value_gets_pythons_own_message(tmp_path, write, file):
    write(tmp_path)
    original = (tmp_path / file).read_text()
    for *parents, key in [*leaves(json.loads(original))][1:]:
        for wrong in (None, "1. 5"):
            place = content = json.loads(original)
            for parent in parents:
                place = place[parent]
            place[key] = wrong
            save_json(tmp_path / file, content)
            try:
                read_capture(tmp_path)
            except InputError as error:
                assert not re.search(
                    "NoneType|float\\(\\)|convert|subscript|iterable|operand|unpack|inhomogeneous", str(error)
                )
                assert str(tmp_path) in str(error)


@pytest.mark.parametrize(
    ("write", "file", "old", "new", "words"),
    [
        (scene.write_transforms, "transforms.json", '"fl_y": 72.0', '"fl_y": "7 2"', ["at fl_y, expected 'float'"]),
        (scene.write_transforms, "transforms.json", '"images/cam2.png"', "null", ["frames[1]", "file_path"]),
        (scene.write_anipose, "Calib.toml", "64.0", '"6 4"', ["cam_0.size[0]"]),
        (scene.write_easymocap, "intri.yml", "cols: 3", "cols 3", ["line"]),
        (POSES["metashape"], "cameras.xml", "<f>70", "<f>7 0", ["<f>", "'7 0'"]),
        (POSES["metashape"], "cameras.xml", '"cam2"><transform>', '"cam2"><transform>- ', ["<transform>", "cam2"]),
    ],
)
def test_a_wrong_value_is_named_by_its_key_or_line(tmp_path, write, file, old, new, words):
    write(tmp_path)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    assert_refused(lambda: read_capture(tmp_path), file, *words)
