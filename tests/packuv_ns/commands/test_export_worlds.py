"""Exports stand upright in the axes that viewers assume. The samples' worlds have z up."""

import shutil

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from dataparsers.reading import read_capture
from dataparsers.samples.output import aimed
from splatcore.cameras.upright import level_axes
from splatcore.io.splat_files import read_splats
from tests.support.commands import packuv, padgs
from tests.support.disks import files_of_at_most
from tests.support.releases import run_folder
from tests.support.scenes import PINHOLE
from tests.test_released import RECORDED, RELEASED, unpacked

RELEASED_SCENE = run_folder(RECORDED, "packuv-finished") / "scene.mkv"


def exported(scene, folder, *options):
    packuv("export", scene, folder, *options)
    return [read_splats(path).means.double().numpy() for path in sorted(folder.iterdir())]


def motion(before, after):
    """The rotation and the shift from one export of the same Gaussians to another."""
    turn, error = Rotation.align_vectors(after - after.mean(0), before - before.mean(0))
    assert error < 1e-3
    return turn, after.mean(0) - turn.apply(before.mean(0))


@pytest.fixture(params=["new", "released"])
def scene(request, packuv_run):
    return packuv_run / "scene.mkv" if request.param == "new" else RELEASED_SCENE


def test_every_frame_is_level_and_centred_by_one_motion_even_once_trimmed(scene, tmp_path):
    upright, own = exported(scene, tmp_path / "a"), exported(scene, tmp_path / "b", "--world", "capture")
    turn, shift = motion(own[0], upright[0])
    np.testing.assert_allclose(turn.apply([[0, 0, 1], [0, 1, 0]]), [[0, -1, 0], [0, 0, 1]], atol=0.03)
    assert np.abs(np.median(upright[0], 0)).max() < 0.05
    np.testing.assert_allclose(turn.apply(own[-1]) + shift, upright[-1], atol=1e-4)
    packuv("transcode", scene, tmp_path / "tail.mkv", "--frames", "3:")
    np.testing.assert_allclose(exported(tmp_path / "tail.mkv", tmp_path / "c")[-1], upright[-1], atol=1e-6)


def test_a_version_1_file_alone_stands_as_its_cameras_did(tmp_path):
    scene = shutil.copy(RELEASED / "1/outputs/rig/packuv/run/scene.mkv", tmp_path)
    turn, _ = motion(exported(scene, tmp_path / "a", "--world", "capture")[0], exported(scene, tmp_path / "b")[0])
    ups = [view.camera.up for view in read_capture(RELEASED / "1/rig").views if view.split == "train"]
    assert turn.apply(np.mean(ups, 0)) @ [0, -1, 0] == pytest.approx(np.linalg.norm(np.mean(ups, 0)))


@pytest.mark.parametrize("kind", ["ply", "spz"])
def test_an_import_is_exported_as_it_came(kind, tmp_path):
    (first,) = exported(RELEASED_SCENE, tmp_path / "a", "--frames", ":1", "--format", kind)
    packuv("import", tmp_path / "a", tmp_path / "a.mkv")
    assert KDTree(first).query(exported(tmp_path / "a.mkv", tmp_path / "b")[0])[0].max() < 2e-3


def test_panoramas_are_exported_level_about_their_cameras(tmp_path):
    run = run_folder(unpacked(RECORDED, tmp_path), "padgs-finished")
    padgs("export", run, tmp_path / "own.ply", "--world", "capture")
    padgs("export", run, tmp_path / "upright.ply")
    turn, shift = motion(*(read_splats(tmp_path / f"{name}.ply").means.double().numpy() for name in ("own", "upright")))
    centres = [view.camera.centre for view in read_capture(RECORDED / "room").views if view.split == "train"]
    np.testing.assert_allclose(turn.apply([0, 0, 1]), [0, -1, 0], atol=0.01)
    np.testing.assert_allclose(turn.apply(np.mean(centres, 0)), -shift, atol=1e-4)


def test_cameras_that_all_face_one_way_keep_their_own_up():
    cameras = [aimed(PINHOLE, (x, 0, 1), (x, 3, 0)) for x in range(4)]
    np.testing.assert_allclose(level_axes(cameras)[2], cameras[0].up, atol=1e-9)


@pytest.mark.parametrize("line", ["export", "export --format png", "transcode", "transcode --codec huffyuv"])
def test_a_full_disk_is_named_and_leaves_nothing(line, tmp_path):
    command, *options = line.split()
    with pytest.raises(SystemExit, match=r"\AError: .*File too large. Lift the limit.*\Z"), files_of_at_most(20_000):
        packuv(command, RELEASED_SCENE, tmp_path / "out", *options)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
