"""Fits of matted footage, and of footage that has lost some pictures."""

from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from dataparsers.reading import read_capture
from dataparsers.samples.rig import moving_shapes, write_rig
from packuv_ns.core.plan import VideoPlan
from splatcore.cameras.photo import Photo
from splatcore.metrics.image import psnr
from tests.packuv_ns.core.fit.test_sequence import covered, fit_clip, shown, views


def test_the_scene_is_solid_on_the_matte_and_empty_beside_it(tmp_path):
    write_rig(rig := tmp_path / "rig", frames=9, cameras=8, width=128, height=72)
    (rig / "alphas").mkdir()
    for view in read_capture(rig).views:
        Image.fromarray(covered(view, moving_shapes(0, 9, "enter")[:2])).save(rig / f"alphas/{view.name}.png")
    found = read_capture(rig, mattes="alphas").views
    cameras = [view.photo for view in found if view.split == "train"]
    test = next(view for view in found if view.split == "test")
    _, scene = fit_clip(tmp_path / "a.mkv", cameras, range(1), VideoPlan(250, 1))
    alpha, subject = scene.render(test.camera).alpha.numpy(), test.photo().alpha
    inside, near = (change(subject, np.ones((5, 5), np.uint8)) > 0 for change in (cv2.erode, cv2.dilate))
    assert inside.sum() > 50 and alpha[inside].mean() > 0.95 and alpha[~near].max() < 0.05


def test_dark_things_are_not_holes(rig, tmp_path):
    photos = [view.photo() for view in views(rig, downscale=2)]
    cameras = [lambda _, photo=photo: replace(photo, pixels=cv2.subtract(photo.pixels, (110,) * 3)) for photo in photos]
    _, scene = fit_clip(tmp_path / "a.mkv", cameras, range(1), VideoPlan(150, 1))
    assert (scene.render(views(rig, "test", 2)[0].camera).alpha < 0.95).float().mean() < 0.01


def test_a_fit_goes_on_without_lost_pictures(rig, tmp_path):
    def losing(view, frames):
        return lambda frame: Photo.blank(view.camera) if frame in frames else view.photo(frame)

    training, test, scores = views(rig, downscale=2), views(rig, "test", 2)[0], []
    for lost in ({}, {0: range(3), 4: [0], 7: [1]}):
        cameras = [losing(view, lost.get(index, ())) for index, view in enumerate(training)]
        fit, scene = fit_clip(tmp_path / "a.mkv", cameras, range(3), VideoPlan(150, 24))
        scores.append([psnr(shown(scene, frame, test), test.photo(frame).pixels) for frame in range(3)])
        assert [report.keyframe for report in fit.reports] == [True, False, False]
    assert np.subtract(*scores).max() < 1
