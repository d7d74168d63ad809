"""COLMAP models as people and other tools write them, and the choice among several."""

import re

import numpy as np
import pycolmap
import pytest

from dataparsers.formats.colmap_model import PARAMETERS
from dataparsers.reading import read_capture
from tests.dataparsers.capture.test_pairing import assert_is_the_rig
from tests.dataparsers.test_reading_errors import assert_refused
from tests.support import capture_writers as scene
from tests.support.capture_writers import write_colmap


def test_the_camera_models_are_pycolmaps():
    for number, (name, parameters) in enumerate(PARAMETERS.items()):
        camera = pycolmap.Camera.create_from_model_id(1, pycolmap.CameraModelId(number), 1, 8, 8)
        assert camera.model.name == name
        assert re.sub(r"k\b", "k1", camera.params_info).replace(",", " ").split() == [
            re.sub("k$", "k1", p) for p in parameters
        ]


def test_a_binary_model_is_read_as_pycolmap_reads_it(tmp_path):
    options = pycolmap.SyntheticDatasetOptions(num_rigs=2, num_cameras_per_rig=2, num_frames_per_rig=3, num_points3D=50)
    model = pycolmap.synthesize_dataset(options)
    (tmp_path / "sparse").mkdir()
    model.write_binary(tmp_path / "sparse")
    images = {image.name.removesuffix(".png"): image for image in model.images.values()}
    for name in images:
        scene.save_image(tmp_path / f"images/{name}.png", scene.picture(0))
    capture = read_capture(tmp_path)
    assert len(capture.views) == 12
    for view in capture.views:
        np.testing.assert_allclose(view.camera.centre, images[view.name].projection_center(), atol=1e-12)
        assert view.camera.lens.fx == pytest.approx(images[view.name].camera.focal_length / 16)
    expected = [point.xyz for point in model.points3D.values()]
    np.testing.assert_array_equal(np.sort(capture.points.positions, 0), np.sort(expected, 0))


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n1 1 1 2 2 2", ""),
        lambda text: text.replace("1 1 1 2 2 2", "").rstrip(),
        lambda text: "\ufeff# é\n\n" + text.replace(" ", " \t ").replace("\n", " \r\n\n  "),
    ],
)
def test_a_text_model_from_an_editor(tmp_path, edit):
    write_colmap(tmp_path)
    for file in (tmp_path / "sparse/0").iterdir():
        file.write_text(edit(file.read_text()), "utf-8")
    assert_is_the_rig(capture := read_capture(tmp_path), 1)
    assert len(capture.points.positions) == 2


def test_names_with_spaces_and_a_line_that_is_wrong(tmp_path):
    write_colmap(tmp_path, None, pattern="a {}.png")
    for camera, name in enumerate(scene.NAMES):
        scene.save_image(tmp_path / f"a {name}.png", scene.picture(camera))
    assert_is_the_rig(read_capture(tmp_path), 1, names=[f"a {name}" for name in scene.NAMES])
    images = tmp_path / "sparse/0/images.txt"
    images.write_text(images.read_text().replace("\n2 ", "\n2 null "))
    assert_refused(lambda: read_capture(tmp_path), "images.txt", "line 3")


@pytest.mark.parametrize("suffix", ["txt", "bin"])
def test_points_may_be_absent_or_in_a_ply(tmp_path, suffix):
    write_colmap(tmp_path)
    model = tmp_path / "sparse/0"
    if suffix == "bin":
        pycolmap.Reconstruction(model).write_binary(model)
    (model / f"points3D.{suffix}").unlink()
    assert read_capture(tmp_path).points is None
    scene.save_ply(model / "points3D.ply")
    np.testing.assert_allclose(read_capture(tmp_path).points.positions, scene.POINTS, atol=1e-6)


@pytest.mark.parametrize(
    ("folder", "named"), [(".", "."), ("colmap", "."), ("sparse/0", "sparse/0"), ("sparse/3", "sparse/3/images.txt")]
)
def test_where_a_model_may_lie(tmp_path, folder, named):
    write_colmap(tmp_path / "a", folder=folder)
    for file in (tmp_path / "a/images").iterdir() if folder == "." else ():
        file.rename(tmp_path / "a" / file.name)
    assert_is_the_rig(read_capture(tmp_path / "a" / named), 1)


def test_the_largest_model_is_read_unless_one_is_named(tmp_path):
    write_colmap(tmp_path, folder="sparse/1")
    write_colmap(tmp_path, None)
    images = tmp_path / "sparse/0/images.txt"
    images.write_text("".join(images.read_text().splitlines(True)[:4]))
    assert_is_the_rig(capture := read_capture(tmp_path), 1)
    assert "sparse/0/cameras.txt" in capture.notes[0]
    assert len(read_capture(images.with_stem("cameras")).views) == 2


def test_a_named_text_model_beats_the_binary_one(tmp_path):
    write_colmap(tmp_path)
    model = tmp_path / "sparse/0"
    pycolmap.Reconstruction(model).write_binary(model)
    (model / "cameras.txt").write_text("1 SIMPLE_PINHOLE 64 48 99 32 24")
    assert [read_capture(path).views[0].camera.lens.fx for path in (tmp_path, model / "cameras.txt")] == [scene.FX, 99]


@pytest.mark.parametrize("undistorted", ["70 49", "68 51"])
def test_videos_get_the_model_of_their_own_lens(tmp_path, undistorted):
    write_colmap(tmp_path, None, lens=f"PINHOLE {undistorted} 70 70 34 25")
    write_colmap(tmp_path, "videos", lens="SIMPLE_RADIAL 64 48 70 32 24 -0.15", folder="distorted/sparse/0")
    for path in (tmp_path, tmp_path / "distorted/sparse/0/cameras.txt"):
        assert read_capture(path).views[0].distortion.coefficients[0] == -0.15


def test_undistorted_photos_keep_their_model_and_the_originals_theirs(tmp_path):
    write_colmap(tmp_path, lens="SIMPLE_RADIAL 64 48 70 32 24 -0.15", folder="distorted/sparse/0")
    (tmp_path / "images").rename(tmp_path / "input")
    write_colmap(tmp_path)
    views = [read_capture(path).views[0] for path in (tmp_path, tmp_path / "distorted/sparse/0")]
    assert [(view.media.path.parent.name, bool(view.distortion)) for view in views] == [
        ("images", False),
        ("input", True),
    ]
