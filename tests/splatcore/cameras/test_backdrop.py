from dataclasses import replace

import cv2
import numpy as np
import pytest

import packuv_ns
from dataparsers.reading import read_capture
from dataparsers.samples.stage import dancer, write_stage
from splatcore.cameras.backdrop import find_backdrop, keyed
from splatcore.metrics.image import psnr
from tests.packuv_ns.core.fit.test_sequence import covered, views


@pytest.fixture(scope="module", params=["black", "green"])
def stage(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stage") / request.param
    write_stage(folder, frames=2, cameras=5, width=96, height=96, backdrop=request.param)
    return folder


def inside_and_near(view, frame):
    subject = covered(view, dancer(frame)).astype(np.uint8)
    return cv2.erode(subject, np.ones((3, 3))) > 0, cv2.dilate(subject, np.ones((7, 7))) > 0


def test_the_key_is_the_dancers_outline(stage):
    photos = [view.photo() for view in views(stage)]
    backdrop = find_backdrop(photos)
    assert backdrop == pytest.approx((0, 0, 0) if stage.name == "black" else (0.08, 0.64, 0.21), abs=0.02)
    alpha, (inside, near) = keyed(photos[0], backdrop).alpha, inside_and_near(views(stage)[0], 0)
    assert alpha[inside].mean() > 240 and alpha[~near].mean() < 0.5


def test_a_room_a_dark_room_and_a_lawn_are_not_stages(rig):
    photos = [view.photo() for view in views(rig)]
    lawn = (np.random.default_rng(0).uniform(0.7, 1, (108, 192, 1)) * (40, 170, 50)).astype(np.uint8)
    lawn[40:60, 80:100] = 255
    for change in (lambda pixels: pixels, lambda pixels: pixels // 24, lambda pixels: lawn):
        assert find_backdrop(replace(photo, pixels=change(photo.pixels)) for photo in photos) is None


def test_a_few_cameras_give_a_dancer_who_looks_right_from_between_them(stage, tmp_path):
    run = packuv_ns.fit(stage, tmp_path, first_frame_steps=200, frame_steps=20, check_pictures=False)
    with packuv_ns.open(run) as scene:
        for view in (view for view in read_capture(stage).views if view.split == "test"):
            picture, truth, (inside, near) = (
                scene.render(view.camera, 1),
                view.photo(1).pixels,
                inside_and_near(view, 1),
            )
            assert picture.alpha[inside].mean() > 0.8 and picture.alpha[~near].mean() < 0.005
            assert psnr(picture.pixels(), truth) > psnr(scene.render(view.camera, scene[1][:0]).pixels(), truth) + 8
