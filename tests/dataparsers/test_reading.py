"""Every layout gives the same cameras, pictures, splits and masks."""

import shutil
from functools import partial

import numpy as np
import pycolmap
import pytest
import torch

from dataparsers.reading import read_capture
from tests.support import CHECKOUT
from tests.support import capture_writers as scene
from tests.support.capture_writers import (
    HEIGHT,
    WIDTH,
    edit_json,
    save_image,
    write_colmap,
    write_dynamic,
    write_transforms,
)

REAL_CAPTURES = CHECKOUT.parent / "shared" / "data"
STILLS, VIDEOS, FOLDERS = (1, "cam1", 30), (3, "000002", 25), (3, "11", 30)  # frames, the last one's name, fps
LAYOUTS = {
    "transforms stills": (write_transforms, STILLS),
    "transforms videos": (partial(write_transforms, kind="videos"), VIDEOS),
    "transforms folders": (partial(write_transforms, kind="folders", fps=12), (3, "11", 12)),
    "transforms timed": (partial(write_transforms, kind="timed"), FOLDERS),
    "colmap stills": (partial(write_colmap, folder="sparse"), STILLS),
    "colmap videos": (partial(write_colmap, kind="videos"), VIDEOS),
    "colmap folders": (partial(write_colmap, kind="folders"), FOLDERS),
    "colmap first frames": (partial(write_colmap, kind="folders", pattern="{}/9.png"), FOLDERS),
    "dynamic": (write_dynamic, (3, "000002", 30)),
}


def splits(root):
    return {view.name: view.split for view in read_capture(root).views}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_scene(tmp_path, layout):
    write, timing = LAYOUTS[layout]
    write(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    capture = read_capture(tmp_path, downscale=2)
    last = capture.frame_count - 1
    assert (capture.frame_count, capture.views[0].frame_name(last), capture.fps) == timing
    assert [view.name.removeprefix("cam") for view in capture.views] == ["1", "2", "10"]
    assert [view.split for view in capture.views] == ["train", "test" if layout == "dynamic" else "train", "train"]
    for index, view in enumerate(capture.views):
        local = scene.ROTATIONS[index].apply(scene.POINTS - scene.CENTRES[index])
        expected = local[:, :2] / local[:, 2:] * (scene.FX, scene.FY) + (scene.CX, scene.CY)
        np.testing.assert_allclose(view.camera.project(torch.tensor(scene.POINTS))[0], expected / 2, atol=1e-6)
        photo = view.photo(last)
        assert photo.pixels.shape == (HEIGHT // 2, WIDTH // 2, 3) and photo.pixels.flags.c_contiguous
        assert photo.pixels.dtype == np.uint8 and photo.mask is None
        assert np.abs(photo.pixels - scene.colour(index, last)).max() <= 3
    order = np.argsort(capture.points.positions[:, 2])
    np.testing.assert_allclose(capture.points.positions[order], scene.POINTS, atol=1e-6)
    np.testing.assert_allclose(capture.points.colours[order], scene.POINT_COLOURS / 255)
    assert sorted(tmp_path.rglob("*")) == before


def test_colmap_prefers_videos_to_the_stills_beside_them(tmp_path):
    write_colmap(tmp_path, "videos")
    scene.save_media(tmp_path, "stills")
    assert read_capture(tmp_path).frame_count == 3


def test_the_shortest_camera_sets_the_length(tmp_path):
    write_transforms(tmp_path, "folders")
    (tmp_path / "images/cam2/11.png").unlink()
    assert read_capture(tmp_path / "transforms.json").frame_count == 2


@pytest.mark.parametrize("pattern", ["{camera}_{frame:04d}.png", "{frame}/{camera}.png"])
def test_timed_cameras_are_named_after_their_files(tmp_path, pattern):
    write_transforms(tmp_path, "timed")

    def rename(content):
        for frame in content["frames"]:
            old = tmp_path / frame["file_path"]
            frame["file_path"] = pattern.format(camera=old.parent.name, frame=int(old.stem))
            (tmp_path / frame["file_path"]).parent.mkdir(exist_ok=True)
            old.rename(tmp_path / frame["file_path"])

    edit_json(tmp_path / "transforms.json", rename)
    assert list(splits(tmp_path)) == scene.NAMES


def test_names_stay_unique_and_inside_the_output_folder(tmp_path):
    write_transforms(tmp_path / "capture")
    save_image(tmp_path / "cam1.png", scene.picture(1))
    edit_json(tmp_path / "capture/transforms.json", lambda c: c["frames"][1].update(file_path="../cam1.png"))
    assert list(splits(tmp_path / "capture")) == ["cam1", "capture/images/cam1", "capture/images/cam10"]


@pytest.mark.parametrize(
    "write",
    [partial(write_transforms, camera_model="EQUIRECTANGULAR"), partial(write_colmap, lens="EQUIRECTANGULAR 8 6 8 6")],
)
def test_panoramas_see_the_whole_sphere(tmp_path, write):
    write(tmp_path)
    right_and_up = scene.CENTRES[0] + scene.ROTATIONS[0].inv().apply([1, -1, 0])
    pixel, _ = read_capture(tmp_path).views[0].camera.project(torch.tensor(right_and_up))
    np.testing.assert_allclose(pixel, [0.75 * WIDTH, 0.25 * HEIGHT])


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"test.txt": "\ufeffcam2.PNG\r\n\r\n"}, {"cam1": "train", "cam2": "test", "cam10": "train"}),
        ({"train.txt": "images\\cam1.png\ncam2 \n"}, {"cam1": "train", "cam2": "train", "cam10": "test"}),
        ({"train.txt": "cam10", "test.txt": "cam2"}, {"cam2": "test", "cam10": "train"}),
        ({}, {"cam1": "test", "cam2": "train", "cam10": "train"}),
    ],
)
def test_split_files_replace_the_layouts_split(tmp_path, files, expected):
    write_transforms(tmp_path, val_filenames=["./images/cam1.png"])
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    assert splits(tmp_path) == expected


def test_masks_combine_and_hide_partly_masked_pixels(tmp_path):
    write_transforms(tmp_path)
    edit_json(tmp_path / "transforms.json", lambda c: c["frames"][1].update(mask_path="own.png"))
    black = {"mask.png": np.s_[:3], "masks/cam2.png": np.s_[:, :1], "own.png": np.s_[-2:], "masks/cam10.jpg.png": -1}
    for name, region in black.items():
        mask = np.ones((HEIGHT, WIDTH), np.uint8)
        mask[region] = 0
        save_image(tmp_path / name, mask)
    for view, kept in zip(read_capture(tmp_path, 2).views, [np.s_[2:], np.s_[2:-1, 1:], np.s_[2:-1]], strict=True):
        expected = np.zeros((HEIGHT // 2, WIDTH // 2), bool)
        expected[kept] = True
        np.testing.assert_array_equal(view.photo().mask, expected)


def test_downscaling_averages_areas(tmp_path):
    write_transforms(tmp_path)
    pixels = np.random.default_rng(0).integers(256, size=(HEIGHT, WIDTH, 3), dtype=np.uint8)
    save_image(tmp_path / "images/cam1.png", pixels)
    expected = pixels.reshape(HEIGHT // 4, 4, WIDTH // 4, 4, 3).mean((1, 3))
    np.testing.assert_allclose(read_capture(tmp_path, 4).views[0].photo().pixels, expected, atol=0.5)


def test_ordinary_variation_changes_nothing(tmp_path):
    root = tmp_path / "prise d'été"
    write_transforms(root, "folders")
    folder = root / "images/cam1"
    shutil.rmtree(folder)
    save_image(folder / "9.PNG", np.full((HEIGHT, WIDTH), 90, np.uint8))
    save_image(folder / "10.png", np.full((HEIGHT, WIDTH, 4), (90, 90, 90, 255), np.uint8))
    save_image(folder / "11.TIF", np.full((HEIGHT, WIDTH), 90 * 257, np.uint16))
    for stray in (".DS_Store", "._9.PNG", "README.md"):
        (folder / stray).write_text("stray")
    path = root / "transforms.json"
    path.write_text("\ufeff" + path.read_text().replace("images/", ".\\\\images\\\\"), encoding="utf-8")
    view = read_capture(root).views[0]
    assert view.media.frame_count == 3
    for frame in range(3):
        np.testing.assert_array_equal(view.photo(frame).pixels, np.full((HEIGHT, WIDTH, 3), 90))


@pytest.mark.parametrize(
    ("model", "params", "keys"),
    [
        ("SIMPLE_RADIAL", [70, 31, 25, 0.4], None),
        ("FULL_OPENCV", [70, 72, 31, 25, 0.3, 0.1, 0.02, -0.03, 0.1, -0.1, 0.05, 0.02], None),
        ("RADIAL_FISHEYE", [70, 31, 25, 0.8, 0.1], None),
        ("OPENCV", [70, 72, 31, 25, 0.3, 0.1, 0.02, -0.03], ("k1", "k2", "p1", "p2")),
        ("OPENCV_FISHEYE", [70, 72, 31, 25, 0.7, 0.1, 0.2, -0.3], ("k1", "k2", "k3", "k4")),
    ],
)
def test_undistorted_pixels_show_what_colmap_projects_there(tmp_path, model, params, keys):
    if keys:
        write_transforms(tmp_path, camera_model=model, **dict(zip(keys, params[4:], strict=True)))
    else:
        write_colmap(tmp_path, lens=f"{model} {WIDTH} {HEIGHT} {' '.join(map(str, params))}")
    # Red and green are four times each pixel's own coordinates.
    x, y = np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT) + 0.5)
    save_image(tmp_path / "images/cam1.png", (4 * np.dstack([x, y, x])).astype(np.uint8))
    photo = read_capture(tmp_path).views[0].photo()
    rays = photo.camera.lens.rays(torch.tensor(np.dstack([x, y]))).reshape(-1, 3).numpy()
    truth = pycolmap.Camera(model=model, width=WIDTH, height=HEIGHT, params=params)
    sources = truth.img_from_cam(rays).reshape(HEIGHT, WIDTH, 2)
    np.testing.assert_array_equal(photo.mask, ((sources >= 0) & (sources <= (WIDTH, HEIGHT))).all(-1))
    assert np.abs(photo.pixels[..., :2] / 4 - sources)[photo.mask].mean() < 0.1


def test_pixels_beyond_a_fold_in_the_distortion_are_masked(tmp_path):
    write_transforms(tmp_path, k1=-2.0)
    mask = read_capture(tmp_path).views[0].photo().mask
    x, y = np.meshgrid((np.arange(WIDTH) + 0.5 - scene.CX) / scene.FX, (np.arange(HEIGHT) + 0.5 - scene.CY) / scene.FY)
    beyond = np.hypot(x, y) - 6**-0.5  # r − 2r³ peaks at 1/√6
    assert mask[beyond < -0.02].all() and not mask[beyond > 0.02].any()


@pytest.mark.parametrize(
    ("name", "views", "frames", "size", "test", "masked"),
    [
        ("basketball", 31, 60, (640, 360), ["0", "10", "15", "30"], False),
        ("steak", 21, 1, (672, 504), ["cam00"], False),
        ("flat", 11, 1, (2048, 1024), ["R0010213", "R0010217"], True),
    ],
)
def test_real_captures(name, views, frames, size, test, masked):
    if not (REAL_CAPTURES / name).is_dir():
        pytest.skip(f"the real capture {name} is not on this machine")
    capture = read_capture(REAL_CAPTURES / name)
    photo = capture.views[1].photo(frames - 1)
    assert (len(capture.views), capture.frame_count, photo.pixels.shape[1::-1]) == (views, frames, size)
    assert [view.name for view in capture.views if view.split == "test"] == test
    assert (photo.mask is not None) == masked
    if capture.points is not None:
        pixels, depth = (t.numpy() for t in photo.camera.project(torch.tensor(capture.points.positions)))
        seen = (depth > 0) & ((pixels >= 0) & (pixels < size)).all(-1)
        x, y = pixels[seen].astype(int).T
        assert np.corrcoef(photo.pixels[y, x, 1], capture.points.colours[seen, 1])[0, 1] > 0.7
