"""`ns-render --check-occlusions`."""

import inspect

import numpy as np
import pytest
import torch
from nerfstudio.scripts import render

from packuv_ns.model import PackUVModel
from padgs_ns.model import PaDGSModel
from splatcore.metrics.image import psnr
from splatcore.ns.compat.occlusions import hidden
from splatcore.render.gaussians import Gaussians
from tests.splatcore.ns.test_rendering import along, views_of, world_of, write_path
from tests.support.commands import call, packuv
from tests.support.releases import CAPTURES, run_folder
from tests.test_released import RECORDED, unpacked

NEAREST, CHECK = ["--render-nearest-camera", True], ["--check-occlusions", True]


def ball(centre, radius, opacity=0.99):
    return Gaussians.spheres(
        torch.tensor(np.array([centre])).float(), torch.tensor([radius]), torch.ones(3), opacity, 0
    )


def test_only_what_is_solid_and_between_hides_a_camera():
    wall = ball([0, 0, 1], 0.5)
    wall.log_scales[0, 0] = -7
    wall.quats[0] = torch.tensor([1.0, 0, 1, 0])  # It is thin along z.
    targets = {(0, 0, 2): True, (0.8, 0, 2): True, (2, 0, 2): False, (0, 0, 0.8): False, (0, 0, -2): False}
    targets |= {(0, 0, 1.05): False, (0, 0, 0): False}
    assert hidden(wall, torch.zeros(3), torch.tensor([*targets]), 0.1).tolist() == [*targets.values()]
    for layers, expected in ((2, False), (4, True)):
        haze = Gaussians(ball([0, 0, 1], 0.1, 0.2).rows.repeat(layers, 1))
        assert hidden(haze, torch.zeros(3), torch.tensor([[0, 0, 2.0]]), 0.1).item() is expected


@pytest.mark.parametrize(("method", "model"), [("packuv", PackUVModel), ("padgs", PaDGSModel)])
def test_the_nearest_camera_is_passed_over_while_it_is_hidden(method, model, tmp_path, monkeypatch):
    release = unpacked(RECORDED, tmp_path)
    run, capture = run_folder(release, f"{method}-finished"), release / CAPTURES[method]
    views, world = views_of(capture, "train"), world_of(capture)
    camera = views[0].camera
    step = min(np.linalg.norm(view.camera.centre - camera.centre) for view in views[1:]) / 5
    pose = world.to_nerfstudio([camera]).camera_to_worlds[0]
    pose[:, 3] += step * world.scale * pose[:, 1]
    packuv("retime", write_path(tmp_path, [pose] * 2, (32, camera.lens.height)), tmp_path / "play")
    # The ball comes between the two only at the end of the path.
    balls = [ball(camera.centre + share * step * camera.up, float(step) / 20) for share in (-1, 0.5)]
    monkeypatch.setattr(model, "gaussians", lambda self, camera: balls[int(camera.times.item())])
    monkeypatch.setattr(model, "near_plane", lambda self: step / 10)

    def shown(*options):
        beside = [picture[:, 32:] for picture in along(tmp_path / "play", run, *NEAREST, *options)]
        return [int(np.argmax([psnr(picture, view.photo(0).pixels) for view in views])) for picture in beside]

    clear, blocked = shown(*CHECK)
    assert clear == 0 and blocked != 0
    assert shown() == [0, 0]


@pytest.mark.parametrize(
    ("route", "options", "message"),
    [("spiral", CHECK, "without --render-nearest-camera"), ("dataset", NEAREST, "dataset has no use")],
)
def test_the_options_are_refused_where_they_would_be_ignored(route, options, message, tmp_path):
    config = run_folder(unpacked(RECORDED, tmp_path), "packuv-finished") / "config.yml"
    with pytest.raises(SystemExit, match=message):
        call("ns-render", route, "--load-config", config, "--output-path", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_nerfstudio_still_looks_away_from_the_training_camera():
    assert "directions=((cam_pos - train_cam_pos) /" in inspect.getsource(render)
