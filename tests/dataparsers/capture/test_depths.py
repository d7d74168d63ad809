"""Depth maps reach the photos in world units, on the photos' own pixels."""

import numpy as np
import pycolmap
import pytest

from dataparsers.reading import read_capture
from tests.dataparsers.test_reading_errors import assert_refused
from tests.support import capture_writers as scene
from tests.support.capture_writers import HEIGHT, WIDTH, edit_json, save_image, write_colmap, write_transforms

STEP = np.where(np.arange(WIDTH) < 21, 1500, 4000).astype(np.uint16)[None].repeat(HEIGHT, 0)


def test_nerfstudios_depth_is_in_thousandths_and_is_never_blended(tmp_path):
    write_transforms(tmp_path)
    save_image(tmp_path / "a.png", STEP)
    np.save(tmp_path / "b.npy", STEP[..., None].astype(np.float32))
    edit_json(tmp_path / "transforms.json", lambda c: c["frames"][0].update(depth_file_path="a.png"))
    edit_json(tmp_path / "transforms.json", lambda c: c["frames"][1].update(depth_file_path="b.npy"))
    first, second, third = (view.photo().depth for view in read_capture(tmp_path, 4).views)
    for depth in (first, second):
        assert depth.dtype == np.float32
        np.testing.assert_allclose(depth, STEP[2::4, 2::4] / 1000, rtol=1e-6)
    assert third is None


def test_a_depths_folder_serves_any_layout(tmp_path):
    write_colmap(tmp_path, "videos")
    save_image(tmp_path / "depths/cam1.png", STEP)
    (tmp_path / "depths/cam2").mkdir()
    np.save(tmp_path / "depths/cam2/2.npy", np.resize([np.nan, np.inf, -1, 2.5], (HEIGHT, WIDTH)))
    one, two, _ = read_capture(tmp_path).views
    np.testing.assert_allclose(one.photo(0).depth, STEP / 1000, rtol=1e-6)
    np.testing.assert_array_equal(two.photo(2).depth, np.resize([0, 0, 0, 2.5], (HEIGHT, WIDTH)))
    assert one.photo(1).depth is None and two.photo(0).depth is None


def test_depth_is_undistorted_with_its_picture(tmp_path):
    write_transforms(tmp_path, k1=0.4)
    save_image(tmp_path / "depths/cam1.png", np.arange(1, WIDTH + 1, dtype=np.uint16)[None].repeat(HEIGHT, 0) * 1000)
    photo = read_capture(tmp_path).views[0].photo()
    lens = pycolmap.Camera(model="OPENCV", params=[scene.FX, scene.FY, scene.CX, scene.CY, 0.4, 0, 0, 0])
    rays = photo.camera.lens.rays(photo.camera.lens.pixel_centres()).reshape(-1, 3).double().numpy()
    columns = lens.img_from_cam(rays)[:, 0].reshape(HEIGHT, WIDTH)
    assert np.abs(photo.depth - 0.5 - columns)[photo.mask].max() < 0.51 and not photo.depth[~photo.mask].any()


@pytest.mark.parametrize(
    ("array", "cause"), [(np.array([{}]), "Python objects"), (STEP.T, "aspect"), (STEP.astype(np.uint8), "16 bits")]
)
def test_a_bad_depth_map_is_named(tmp_path, array, cause):
    write_transforms(tmp_path)
    (tmp_path / "depths").mkdir()
    np.save(tmp_path / "depths/cam1.npy", array)
    assert_refused(read_capture(tmp_path).views[0].photo, "cam1.npy", cause)
