"""A scene's size and steps follow what its photos show."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from packuv_ns.core.plan import VideoPlan
from splatcore.init.survey import Survey
from splatcore.render.gaussians import VIEW_COLOUR
from splatcore.train import sizing, view_colour
from splatcore.train.options import Demand
from splatcore.train.table import RowTable
from tests.packuv_ns.core.fit.test_sequence import fit_clip, views
from tests.splatcore.init.test_seeding import wall_photos
from tests.support.scenes import CPU, random_rows


def test_a_plain_scene_gets_fewer_gaussians_and_steps_and_the_limit_holds():
    survey, demand = Survey.of(wall_photos(1), None, CPU), Demand(2_000, 10, 10**6)
    blurred = [replace(photo, pixels=cv2.GaussianBlur(photo.pixels, (0, 0), 4)) for photo in survey.photos]
    rich, plain = (sizing.size(each, demand, 10**6, None) for each in (survey, replace(survey, photos=blurred)))
    assert rich[0] > 3 * plain[0] and rich[1] > 1.3 * plain[1]
    assert sizing.size(survey, demand, 5_000, 123) == (5_000, 123)


def test_growth_stops_where_the_pictures_are_right(rig, tmp_path):
    def grown(change):
        photos = [replace(photo, pixels=change(photo.pixels)) for photo in (v.photo() for v in views(rig, downscale=3))]
        fit, scene = fit_clip(tmp_path / "a.mkv", [lambda _, p=p: p for p in photos], range(1), VideoPlan(200, 1))
        return len(scene[0]) / fit.scene.budget

    assert grown(lambda pixels: pixels) > 0.9 > 0.6 > grown(lambda pixels: 100 + pixels // 32)


def test_no_frame_has_more_than_the_most_gaussians(rig, tmp_path):
    cameras = [view.photo for view in views(rig, downscale=2)]
    _, scene = fit_clip(tmp_path / "a.mkv", cameras, range(3, 6), VideoPlan(100, 24, max_gaussians=2_500))
    assert all(1_500 < len(frame) <= 2_500 for frame in scene)


def test_harmonics_stay_only_where_they_show():
    rows = random_rows(100, 0, sh_degree=1)
    rows[:, VIEW_COLOUR] = torch.tensor(np.resize([0.3, 0.01, 0.3, 0.01], 100))[:, None]
    table = RowTable.of(rows, coverage=torch.tensor(np.resize([50.0, 50, 0.1, 0.1], 100)).float())
    view_colour.make_matte(table)
    view_colour.keep_matte(table, gradient := torch.ones_like(rows))
    table.adam_step(gradient, torch.full((rows.shape[1],), 0.01), torch.ones(100, dtype=torch.bool))
    glossy = table.values[:, VIEW_COLOUR].any(1).view(25, 4).sum(0)
    assert glossy.tolist() == [pytest.approx(24, abs=1), 0, 0, 0]
