"""Bad input gives one line that names the file and the cause."""

import struct
import zlib
from functools import partial

import numpy as np
import pycolmap
import pytest

from dataparsers.reading import read_capture
from splatcore.errors import InputError
from tests.support import capture_writers as scene
from tests.support.capture_writers import (
    edit_json,
    picture,
    save_image,
    write_colmap,
    write_dynamic,
    write_transforms,
)


def assert_refused(action, *words):
    with pytest.raises(InputError) as refusal:
        action()
    message = str(refusal.value)
    assert "\n" not in message and all(word in message for word in words), message


def pose(matrix):
    return lambda content: content["frames"][1].update(transform_matrix=np.array(matrix).tolist())


@pytest.mark.parametrize("name", ["", "absent"])
def test_an_unknown_folder_says_what_was_looked_for(tmp_path, name):
    assert_refused(lambda: read_capture(tmp_path / name), str(tmp_path), "transforms.json", "train_meta.json", "sparse")


@pytest.mark.parametrize("factor", [0, 0.5, float("nan")])
def test_a_downscale_factor_must_reduce(tmp_path, factor):
    assert_refused(lambda: read_capture(tmp_path, factor), "downscale")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: c.pop("fl_x"), "'fl_x' is missing"),
        (lambda c: c.update(fl_x=-1), "focal length"),
        (lambda c: c.update(k1=float("nan")), "finite"),
        (lambda c: c.update(k4=0.1), "k4"),
        (lambda c: c.update(frames=[]), "empty"),
        (lambda c: c.update(frames=7), "at frames, expected 'array'"),
        (lambda c: c.update(camera_model="FISHEYE624"), "FISHEYE624"),
        (lambda c: c.update(test_filenames=["images/cam3.png"]), "cam3"),
        (lambda c: c["frames"].append(c["frames"][0]), "named cam1"),
        (lambda c: [frame.update(time=time) for time, frame in enumerate(c["frames"])], "fixed"),
        (pose(np.full((4, 4), np.nan)), "cam2.png holds NaN"),
        (pose(np.diag([2, 2, 2, 1])), "cam2.png is not rigid"),
        (pose(np.diag([1, 1, -1, 1])), "cam2.png is not rigid"),
        (pose(np.transpose(scene.gl_pose(1))), "cam2.png is not rigid"),
        (pose(np.eye(3)), "4×4"),
    ],
)
def test_a_bad_transforms_file(tmp_path, change, cause):
    write_transforms(tmp_path)
    edit_json(tmp_path / "transforms.json", change)
    assert_refused(lambda: read_capture(tmp_path), "transforms.json", cause)


def text(content):
    return lambda path: path.write_text(content)


def remove(path):
    path.unlink()


def square(path):
    save_image(path, picture(0, size=(48, 48)))


def move_a_camera(path):
    edit_json(path, lambda c: c["w2c"][2].__setitem__(0, scene.world_to_camera(1).tolist()))


write_videos, write_folders = (partial(write_transforms, kind=kind) for kind in ("videos", "folders"))


@pytest.mark.parametrize(
    ("write", "file", "spoil", "cause"),
    [
        (write_transforms, "transforms.json", text("{,"), "not valid JSON"),
        (write_transforms, "transforms.json", text("[]"), "expected 'object'"),
        (write_transforms, "images/cam2.png", remove, "No such file"),
        (write_transforms, "images/cam2.png", text("junk"), "cannot be decoded"),
        (write_transforms, "images/cam2.png", square, "aspect"),
        (write_transforms, "mask.png", square, "aspect"),
        (write_transforms, "points.ply", text("junk"), "Not a ply"),
        (write_transforms, "test.txt", text("cam3"), "'cam3' matches no view"),
        (write_transforms, "test.txt", text("cam1\ncam2\ncam10"), "no view is left"),
        (write_videos, "videos/cam2.mp4", remove, "No such file"),
        (write_videos, "videos/cam2.mp4", text("junk"), "Invalid data"),
        (write_dynamic, "train_meta.json", move_a_camera, "camera 10 moves"),
        (write_dynamic, "ims/10/000002.png", remove, "No such file"),
        (write_dynamic, "init_pt_cld.npz", lambda path: np.savez(path, data=np.array([{}])), "pickle"),
    ],
)
def test_a_bad_file_is_named(tmp_path, write, file, spoil, cause):
    write(tmp_path)
    spoil(tmp_path / file)
    assert_refused(lambda: read_capture(tmp_path), file, cause)


def test_a_view_cannot_be_in_both_splits(tmp_path):
    write_transforms(tmp_path, train_filenames=["images/cam1.png"], test_filenames=["images/cam1.png"])
    assert_refused(lambda: read_capture(tmp_path), "cam1.png is listed both")


@pytest.mark.parametrize(("spoil", "cause"), [(text("junk"), "cannot be decoded"), (square, "aspect")])
def test_a_bad_later_frame_is_named_when_it_loads(tmp_path, spoil, cause):
    write_folders(tmp_path)
    spoil(tmp_path / "images/cam1/11.png")
    assert_refused(partial(read_capture(tmp_path).views[0].picture, 2), "11.png", cause)


def test_a_lost_video_is_not_replaced_by_its_still(tmp_path):
    write_colmap(tmp_path, "videos")
    scene.save_media(tmp_path, "stills")
    (tmp_path / "videos/cam2.mp4").unlink()
    assert_refused(lambda: read_capture(tmp_path), "cam2", "no such video")


def test_an_unsupported_colmap_lens_is_named(tmp_path):
    write_colmap(tmp_path, lens="FOV 64 48 70 72 31 25 0.5")
    assert_refused(lambda: read_capture(tmp_path), "sparse", "FOV is not supported")


@pytest.mark.parametrize("file", ["cameras.bin", "images.bin", "points3D.bin"])
def test_a_truncated_colmap_model(tmp_path, file):
    write_colmap(tmp_path)
    model = tmp_path / "sparse/0"
    pycolmap.Reconstruction(model).write(model)
    content = (model / file).read_bytes()
    (model / file).write_bytes(content[: len(content) // 2])
    assert_refused(lambda: read_capture(tmp_path), "sparse")


def replace(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


def oversize(path):
    with path.open("r+b") as file:
        file.truncate(2**30)


def huge_png(side):
    def claim(path):
        content = bytearray(path.read_bytes())
        content[16:24] = struct.pack(">II", side, side)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
        path.write_bytes(content)

    return claim


ENTITY = '<!DOCTYPE document [<!ENTITY name "cam1">]><document'
FIRST_TURN = str(scene.rotation_vector(0))


@pytest.mark.parametrize(
    ("write", "file", "spoil", "words"),
    [
        (scene.write_llff, "cam2.mp4", remove, ["poses_bounds.npy", "3 poses", "2 videos"]),
        (scene.write_llff, "cam2.mp4", text(""), ["cam2.mp4", "Invalid data"]),
        (scene.write_llff, "poses_bounds.npy", lambda path: np.save(path, np.array([{}])), ["Python objects"]),
        (scene.write_llff, "poses_bounds.npy", lambda path: np.save(path, np.ones((3, 15))), ["17 numbers"]),
        (scene.write_llff, "poses_bounds.npy", lambda path: np.save(path, np.ones((3, 17))), ["row 0 is not rigid"]),
        (scene.write_llff, "poses_bounds.npy", lambda path: np.save(path, np.ones((20001, 17))), ["limit of 20,000"]),
        (scene.write_easymocap, "videos/cam2.mp4", remove, ["extri.yml", "3 poses", "for cam2"]),
        (scene.write_easymocap, "intri.yml", remove, ["intri.yml", "No such file"]),
        (scene.write_easymocap, "intri.yml", text("names: [a"), ["intri.yml"]),
        (scene.write_easymocap, "intri.yml", replace("K_cam2", "J_cam2"), ["intri.yml", "K_cam2"]),
        (scene.write_easymocap, "intri.yml", replace("30.5", "62.0"), ["intri.yml", "W_cam1"]),
        (scene.write_easymocap, "extri.yml", replace(FIRST_TURN, "[.Nan, 0, 0]"), ["extri.yml", "cam1 holds NaN"]),
        (scene.write_anipose, "cam2.mp4", remove, ["Calib.toml", "for int_cam2_img"]),
        (scene.write_anipose, "Calib.toml", replace(FIRST_TURN, "[nan, 0, 0]"), ["Calib.toml", "holds NaN"]),
        (scene.write_anipose, "Calib.toml", replace("size =", "size"), ["Calib.toml", "line 3"]),
        (scene.write_immersive, "models.json", text("{}"), ["models.json", "expected 'array'"]),
        (scene.write_immersive, "models.json", oversize, ["models.json", "limit of 512 MiB"]),
        (scene.write_opensfm, "reconstruction.json", text("[]"), ["reconstruction.json", "no cameras"]),
        (scene.write_openmvg, "images/cam2.png", remove, ["sfm_data.json", "cam2", "no such image"]),
        (scene.write_omniblender, "images/cam2.png", square, ["transform.json", "2:1", "cam2.png"]),
        (scene.write_metashape, "cameras.xml", replace("<document", ENTITY), ["cameras.xml", "entities"]),
        (scene.write_metashape, "cameras.xml", replace("</chunk>", ""), ["cameras.xml", "not valid XML"]),
        (write_transforms, "images/cam2.png", huge_png(13000), ["cam2.png", "150 megapixels"]),
        (write_transforms, "images/cam2.png", huge_png(60000), ["cam2.png", "150 megapixels"]),
        (write_videos, "sync.json", text('{"cam3": 0.1}'), ["sync.json", "'cam3' matches no camera"]),
        (write_videos, "sync.json", text('{"cam2": NaN}'), ["sync.json", "NaN"]),
        (write_videos, "sync.json", text('{"cam2": 3}'), ["cam2.mp4", "ends before", "seconds"]),
    ],
)
def test_each_layout_names_its_faults(tmp_path, write, file, spoil, words):
    write(tmp_path)
    spoil(tmp_path / file)
    assert_refused(lambda: read_capture(tmp_path), *words)
