"""`inspect` describes a capture, and names the mistakes that its pictures give away."""

import json
import re
import shutil
import sys
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from packuv_ns import cli as packuv
from padgs_ns import cli as padgs
from tests.dataparsers.formats.test_layouts import real
from tests.support import capture_writers as scene
from tests.support.capture_writers import edit_json, save_image, save_video
from tests.support.commands import train
from tests.support.footage import dual_fisheye


def command(program, *arguments):
    with mock.patch.object(sys, "argv", ["program", *map(str, arguments)]):
        program.main()


def inspect(program, capture, capsys, *, refused=False):
    capsys.readouterr()
    if refused:
        with pytest.raises(SystemExit, match="1"):
            command(program, "inspect", capture, "--json")
    else:
        command(program, "inspect", capture, "--json")
    return json.loads(capsys.readouterr().out)


def test_the_record_holds_the_cameras_in_the_captures_world(tmp_path, capsys):
    scene.write_llff(tmp_path)
    record = inspect(packuv, tmp_path, capsys)
    assert (record["layout"], record["frames"], record["problems"]) == ("llff", 3, [])
    for index, camera in enumerate(record["cameras"]):
        expected = [scene.NAMES[index], scene.WIDTH, scene.HEIGHT, "train" if index else "test"]
        assert [camera[key] for key in ("name", "width", "height", "split")] == expected
        axes = scene.ROTATIONS[index].inv().apply([[0, 0, 1], [0, -1, 0]])
        np.testing.assert_allclose(
            [camera["centre"], camera["forward"], camera["up"]], [scene.CENTRES[index], *axes], atol=1e-12
        )


def test_a_good_rig_is_checked_and_plotted(rig, tmp_path, capsys):
    command(packuv, "inspect", rig, "--plot", tmp_path / "cameras.png")
    text = capsys.readouterr().out
    assert "pictures in 14 of 14 views" in text and "14 cameras: they lie within 0." in text and "No problems" in text
    assert np.ptp(Image.open(tmp_path / "cameras.png")) > 200
    for taken in (tmp_path / "cameras.png", rig / "cameras.png"):
        with pytest.raises(SystemExit, match="new file outside the capture"):
            command(packuv, "inspect", rig, "--plot", taken)


def with_poses(capture, folder, change):
    copy = shutil.copytree(capture, folder / "copy")

    def apply(content):
        for frame in content["frames"]:
            frame["transform_matrix"] = change(np.array(frame["transform_matrix"])).tolist()

    edit_json(copy / "transforms.json", apply)
    return copy


def opencv_axes(pose):
    return pose * (1, -1, -1, 1)


@pytest.mark.parametrize(
    ("program", "capture", "change", "words"),
    [
        (packuv, "rig", opencv_axes, "agree if the cameras' y and z axes are negated"),
        (packuv, "rig", np.linalg.inv, r"agree if each matrix is inverted \([^)]*\)$"),
        (packuv, "rig", lambda pose: np.linalg.inv(opencv_axes(pose)), "is inverted .* and the cameras' y and z"),
        (padgs, "room", opencv_axes, "agree if the cameras' y and z axes are negated"),
    ],
)
def test_a_wrong_convention_is_named(program, capture, change, words, request, tmp_path, capsys):
    record = inspect(program, with_poses(request.getfixturevalue(capture), tmp_path, change), capsys, refused=True)
    (problem,) = record["problems"]
    assert problem["fatal"] and re.search(words, problem["message"])


def with_swap(rig, tmp_path):
    copy = shutil.copytree(rig, tmp_path / "copy")
    for source, target in (("cam03", "cam08"), ("cam08", "cam03")):
        shutil.copyfile(rig / f"videos/{source}.mp4", copy / f"videos/{target}.mp4")
    return copy


def test_swapped_videos_are_named(rig, tmp_path, capsys):
    (problem,) = inspect(packuv, with_swap(rig, tmp_path), capsys, refused=True)["problems"]
    assert problem["message"].startswith("cam03 and cam08 are swapped")


def test_poses_that_fail_in_most_pairs_are_refused(rig, tmp_path, capsys):
    random = np.random.default_rng(0)

    def knocked(pose):
        pose[:3, :3] @= Rotation.from_rotvec(random.normal(0, 0.1, 3) * (random.random() < 0.6)).as_matrix()
        return pose

    (problem,) = inspect(packuv, with_poses(rig, tmp_path, knocked), capsys, refused=True)["problems"]
    failing, pairs = map(int, re.search(r"in (\d+) of (\d+) pairs", problem["message"]).groups())
    assert pairs / 2 < failing < pairs


@pytest.mark.parametrize("focal", [0.84, 18, 35])
def test_a_focal_length_that_is_not_in_pixels_is_refused(focal, rig, tmp_path, capsys):
    copy = shutil.copytree(rig, tmp_path / "copy")
    edit_json(copy / "transforms.json", lambda content: content.update(fl_x=focal, fl_y=focal))
    with pytest.raises(SystemExit) as refusal:
        command(packuv, "inspect", copy)
    assert "it must be in pixels" in f"{refusal.value} {capsys.readouterr().out}"


def test_what_could_not_be_checked_is_not_called_sound(tmp_path, capsys):
    scene.write_llff(tmp_path)
    command(packuv, "inspect", tmp_path)
    text = capsys.readouterr().out
    assert "Not checked: the poses of 3 of 3 views; the sync." in text and "No problems" not in text


def test_a_black_camera_is_named(rig, tmp_path, capsys):
    copy = shutil.copytree(rig, tmp_path / "copy")
    save_video(copy / "videos/cam05.mp4", np.zeros((9, 108, 192, 3), np.uint8), rate=30)
    (problem,) = inspect(packuv, copy, capsys)["problems"]
    assert problem["message"].startswith("cam05: frames 0:9 are black") and not problem["fatal"]


def test_a_late_camera_is_named_with_the_file_that_corrects_it(rig, tmp_path, capsys):
    copy = shutil.copytree(rig, tmp_path / "copy")
    (copy / "sync.json").write_text('{"cam05": 0.0333}')
    (problem,) = inspect(packuv, copy, capsys)["problems"]
    assert re.match(r"out of sync: cam05 by -\d\.\d frames\.", problem["message"]) and not problem["fatal"]
    correction = json.loads(problem["message"].partition("sync.json: ")[2])
    assert len(correction) == 14 and max(map(abs, correction.values())) < 0.2 / 30


def test_training_warns_of_a_late_camera(rig, tmp_path, capsys):
    copy = shutil.copytree(rig, tmp_path / "copy")
    (copy / "sync.json").write_text('{"cam05": 0.0333}')
    train("packuv", copy, tmp_path, "--first-frame-steps", 2, "packuv-data", "--frames", "0:1")
    assert "Warning: out of sync: cam05 by" in capsys.readouterr().out


def test_a_swap_beyond_the_first_views_stops_training_once_it_is_found(rig, tmp_path, monkeypatch):
    monkeypatch.setattr("dataparsers.inspection.findings.QUICK_VIEWS", 3)
    with pytest.raises(SystemExit, match="cam03 and cam08 are swapped"):
        train("packuv", with_swap(rig, tmp_path), tmp_path, "--first-frame-steps", 5000)
    (report,) = tmp_path.rglob("report.json")
    assert json.loads(report.read_text())["frames"] == []


@pytest.mark.parametrize("name", ["basketball", "steak", "flat"])
def test_real_captures_pass(name, capsys):
    assert inspect(packuv, real(name), capsys)["problems"] == []


def test_padgs_refuses_pinholes_and_unstitched_pictures(tmp_path):
    scene.write_transforms(tmp_path / "pinhole")
    with pytest.raises(SystemExit, match="pinhole has only pinhole photos"):
        command(padgs, "inspect", tmp_path / "pinhole")
    scene.write_omniblender(tmp_path / "raw")
    save_image(tmp_path / "raw/images/cam1.png", dual_fisheye())
    with pytest.raises(SystemExit, match="cam1.png: raw dual-fisheye"):
        command(padgs, "inspect", tmp_path / "raw")


def test_a_panorama_with_black_poles_is_not_taken_for_two_fisheyes(tmp_path, capsys):
    scene.write_omniblender(tmp_path)
    save_image(tmp_path / "images/cam1.png", np.pad(scene.picture(0, size=(256, 64)), ((32, 32), (0, 0), (0, 0))))
    assert len(inspect(padgs, tmp_path, capsys)["cameras"]) == 3


@pytest.mark.parametrize(
    ("files", "pixels", "words"),
    [
        (["a.MP4", "b.MP4"], scene.picture(0), "run: packuv prepare '.*it'\"'\"'s raw' OUT"),
        (["a.JPG", "b.JPG"], scene.picture(0, size=(96, 48)), "run: padgs prepare"),
        (["a.mp4"], scene.picture(0, size=(96, 48)), "run: padgs prepare"),
        (["a.jpg", "b.jpg"], scene.picture(0), "a.jpg is an ordinary pinhole picture"),
        (["a.mp4"], np.pad(dual_fisheye(), ((0, 16), (0, 0), (0, 0))), "a.mp4: raw dual-fisheye"),
        (["a.insv"], None, "a.insv: raw dual-fisheye"),
    ],
)
def test_footage_with_no_poses_is_told_what_to_do(tmp_path, files, pixels, words):
    folder = tmp_path / "it's raw"
    folder.mkdir()
    for file in (folder / name for name in files):
        if pixels is None:
            file.touch()
        else:
            save_video(file, [pixels]) if file.suffix.lower() == ".mp4" else save_image(file, pixels)
    with pytest.raises(SystemExit, match=words):
        command(packuv, "inspect", folder)
