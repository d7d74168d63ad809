"""Masks and mattes are found where other tools write them."""

import numpy as np
import pytest

from dataparsers.reading import read_capture
from tests.dataparsers.capture.test_pairing import arrange, poses_alone
from tests.dataparsers.inspection.test_command import inspect, packuv
from tests.dataparsers.test_reading_errors import assert_refused
from tests.support import capture_writers as scene
from tests.support.capture_writers import HEIGHT, WIDTH, edit_json, save_image


def kept_from(row):
    return np.broadcast_to(np.arange(HEIGHT)[:, None] >= row, (HEIGHT, WIDTH))


def save_mask(path, row):
    save_image(path, 255 * kept_from(row).astype(np.uint8))


def hidden_rows(view, frame=0):
    mask = view.photo(frame).mask
    return 0 if mask is None else int((~mask).sum()) / WIDTH


@pytest.mark.parametrize(
    "name",
    [
        *("masks/cam2.png", "masks/cam2.png.png", "Masks/CAM2.PNG", "mask/cam2.jpg", "masks_2/cam2.png"),
        *("masks/cam2_mask.png", "images/cam2_mask.png", "images/cam2.png.mask.png", "masks/cam2.JPG.mask.png"),
        *("images/.mask/cam2.png", "_mask/cam2.tif", "images/masks/cam2.png", "masks/mask_cam2.png", "cam2.mask.png"),
    ],
)
def test_a_views_mask(tmp_path, name):
    scene.write_colmap(tmp_path)
    save_mask(tmp_path / name, 13)
    capture = read_capture(tmp_path)
    assert [hidden_rows(view) for view in capture.views] == [0, 13, 0] and not capture.notes


@pytest.mark.parametrize("name", ["Mask.PNG", "mask.jpg", "images/mask.png", "masks/mask.png"])
def test_a_mask_for_every_view(tmp_path, name):
    scene.write_colmap(tmp_path)
    save_mask(tmp_path / name, 13)
    assert [hidden_rows(view) for view in read_capture(tmp_path).views] == [13] * 3


@pytest.mark.parametrize(
    ("footage", "masks", "first"),
    [
        ("images/{name}/{frame:04d}.png", "masks/cam2/{:04d}.png", 0),
        ("images/{name}/{frame:04d}.png", "images/cam2/{:04d}.png.mask.png", 0),
        ("{name}/images/{frame}.png", "cam2/masks/{:06d}.png", 0),
        ("images/{name}_{frame}.png", "masks/cam2_{}.png", 0),
        ("t{frame}/images/{name}.png", "t{}/masks/cam2.png", 0),
        ("{name}.mp4", "masks/cam2/{:06d}.png", 0),
        ("{name}.mp4", "masks/cam2/frame_{:04d}.png", 1),
        ("{name}.mp4", "masks/cam2_{}.png", 0),
    ],
)
def test_a_mask_for_each_frame(tmp_path, footage, masks, first):
    poses_alone(tmp_path)
    arrange(tmp_path, footage)
    for frame in range(3):
        save_mask(tmp_path / masks.format(first + frame), 5 + frame)
    capture = read_capture(tmp_path)
    assert [[hidden_rows(view, frame) for frame in range(3)] for view in capture.views] == [[0] * 3, [5, 6, 7], [0] * 3]
    assert not capture.notes


def test_a_mask_among_a_cameras_frames_is_no_frame(tmp_path, capsys):
    scene.write_colmap(tmp_path, "folders")
    save_mask(tmp_path / "images/cam2/mask.png", 4)
    save_mask(tmp_path / "masks/cam10/10.png", 9)
    capture = read_capture(tmp_path)
    assert [[hidden_rows(view, frame) for frame in range(3)] for view in capture.views] == [[0] * 3, [4] * 3, [0, 9, 0]]
    assert [camera["masked"] for camera in inspect(packuv, tmp_path, capsys)["cameras"]] == [False, True, True]


def test_the_frames_of_a_transforms_file_may_each_name_a_mask(tmp_path):
    scene.write_transforms(tmp_path, "timed")
    for time in (0, 0.5, 1):
        save_mask(tmp_path / f"m/{time:.1f}.png", 2 + 2 * time)
    edit_json(tmp_path / "transforms.json", lambda c: [f.update(mask_path=f"m/{f['time']}.png") for f in c["frames"]])
    assert [hidden_rows(read_capture(tmp_path).views[2], frame) for frame in range(3)] == [2, 3, 4]


def test_photos_of_a_mask_are_photos(tmp_path):
    scene.write_colmap(tmp_path, None, pattern="mask_{}.png")
    for camera, name in enumerate(scene.NAMES):
        save_image(tmp_path / f"images/mask_{name}.png", scene.picture(camera))
    assert [hidden_rows(view) for view in read_capture(tmp_path).views] == [0] * 3


@pytest.mark.parametrize(
    "levels",
    [
        np.where(kept_from(13), 128, 127).astype(np.uint8) + np.uint8(127) * kept_from(40),
        kept_from(13).astype(np.uint16) * 60_000 + 900,
        np.dstack([np.full((HEIGHT, WIDTH, 3), 255), 255 * kept_from(13)]).astype(np.uint8),
    ],
)
def test_a_mask_is_cut_at_half(tmp_path, levels):
    scene.write_colmap(tmp_path)
    save_image(tmp_path / "mask.png", levels)
    assert hidden_rows(read_capture(tmp_path).views[0]) == 13


def test_mattes_are_found_as_masks_are(tmp_path):
    scene.write_colmap(tmp_path, "videos")
    for name in scene.NAMES[:2]:
        for frame in range(3):
            save_mask(tmp_path / f"masks/{name}/{frame:06d}.png", 5 + frame)
    assert_refused(lambda: read_capture(tmp_path, mattes="masks"), "no matte", "cam10")
    assert_refused(lambda: read_capture(tmp_path, mattes="absent"), "absent", "no such folder")
    save_mask(tmp_path / "masks/cam10.png", 1)
    capture = read_capture(tmp_path, mattes="masks")
    for view, row in zip(capture.views, (7, 7, 1), strict=True):
        assert view.photo(2).mask is None and np.array_equal(view.photo(2).alpha > 0, kept_from(row))
    assert not capture.notes
