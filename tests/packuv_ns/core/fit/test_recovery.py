"""A fit that loses the scene finds it again, and one that ends badly says so."""

from dataclasses import replace

import numpy as np
import pytest

from packuv_ns.core.fit.recovery import Recovery
from packuv_ns.core.plan import VideoPlan
from splatcore.metrics.image import psnr
from tests.packuv_ns.core.fit.test_sequence import fit_clip, shown, views

PLAN = VideoPlan(120, 12)


def lit(view, gains):
    photo = view.photo(0)
    return lambda frame: replace(photo, pixels=(photo.pixels * gains[frame]).astype(np.uint8))


def last_score(rig, gains, path):
    fit, scene = fit_clip(path, [lit(view, gains) for view in views(rig, downscale=3)], range(len(gains)), PLAN)
    test = views(rig, "test", 3)[0]
    assert fit.reports[-1].cause is None or len(gains) == 1
    return psnr(shown(scene, -1, test), test.photo(0).pixels)


@pytest.fixture(scope="module")
def fresh(rig, tmp_path_factory):
    return last_score(rig, [1], tmp_path_factory.mktemp("fresh") / "a.mkv")


@pytest.mark.parametrize("start", [[0], [0.1, 0.4], [1, 0]], ids=["black", "fade-in", "midway"])
def test_three_frames_after_the_dark_the_scene_is_as_good_as_a_fresh_one(start, fresh, rig, tmp_path):
    assert last_score(rig, [*start, 1, 1, 1, 1], tmp_path / "a.mkv") > fresh - 1


@pytest.mark.parametrize(
    ("psnr_and_contrast", "lost"),
    [((34, 15), False), ((30, 15), True), ((31, 10), False), ((41, 27), False), ((28, 8), True), ((50, 2), False)],
    ids=["drift", "cut", "brighter", "dimmer", "far brighter", "faultless"],
)
def test_only_a_frame_that_is_worse_explained_is_lost(psnr_and_contrast, lost):
    assert Recovery((36, 15), (36, 15)).is_lost(*psnr_and_contrast, None) == lost


def test_a_fit_that_ends_badly_says_so(rig, tmp_path, capsys):
    random, photos = np.random.default_rng(0), [view.photo(0) for view in views(rig, downscale=3)]
    noise = [replace(photo, pixels=random.integers(0, 256, photo.pixels.shape, np.uint8)) for photo in photos]
    fit_clip(tmp_path / "a.mkv", [lambda _, photo=photo: photo for photo in noise], range(1), VideoPlan(20, 1))
    assert "Warning: 1 of 1 frames fit their own pictures badly" in capsys.readouterr().out
