from dataclasses import replace

import numpy as np
import pytest
import torch

from dataparsers.formats.detect import read_capture
from packuv_ns.core import scene as scene_module
from packuv_ns.core.clip import Clip
from packuv_ns.core.lift import lift_flow
from packuv_ns.core.plan import Plan
from packuv_ns.core.scene_file import SceneFile
from packuv_ns.core.sequence import SequenceFit
from splatcore.errors import InputError
from splatcore.metrics import psnr, to_bytes
from splatcore.rasterizer import render
from tests.scenes import CPU


def views(rig, split="train"):
    return [view for view in read_capture(rig).views if view.split == split]


def fit_clip(path, photos, frames, plan):
    fit = SequenceFit(Clip(photos, range(frames), 30, None), plan, path, CPU)
    assert len(list(fit.steps())) == fit.total_steps
    fit.close()
    return fit, SceneFile(path)


@pytest.mark.parametrize("sh_degree", [0, 2])
def test_the_file_holds_exactly_what_fitting_rendered(rig, tmp_path, monkeypatch, sh_degree):
    """Every Gaussian handed to the rasterizer is on the file's lattice, and each frame's last state is the file's."""
    cameras, project, rendered = views(rig), scene_module.project, []
    monkeypatch.setattr(scene_module, "project", lambda *call: rendered.append(call[0]) or project(*call))
    clip = Clip(lambda frame: [view.photo(frame) for view in cameras], range(2, 5), 30, None)
    fit, finals = SequenceFit(clip, Plan(80, 36, sh_degree), tmp_path / "scene.mkv", CPU), []
    for _ in fit.steps():
        if len(fit.reports) > len(finals):
            finals.append(fit.scene.gaussians())
    fit.close()

    scene = SceneFile(tmp_path / "scene.mkv")
    assert len(scene) == 3 and len(rendered) == fit.total_steps
    for decoded, final in zip(scene, finals, strict=True):
        assert len(final) > 500 and decoded.rows.numpy().tobytes() == final.rows.numpy().tobytes()
    low, step = torch.tensor(scene.packing.quantizer.low), torch.tensor(scene.packing.quantizer.step)
    for gaussians in rendered:
        codes = (gaussians.rows.detach()[:, 3:] - low) / step
        assert (codes - codes.round()).abs().max() < 1e-3


def test_static_gaussians_keep_their_bytes(packuv_run):
    scene = SceneFile(packuv_run / "scene.mkv")
    for index in range(1, len(scene)):
        before, after = scene.atlas(index - 1), scene.atlas(index)
        unchanged = (before == after).all(0)[before[13] > 0].mean()
        assert 0.7 < unchanged < 0.995


def test_a_still_scene_is_left_alone_and_fitting_repeats(rig, tmp_path):
    photos = [view.photo(0) for view in views(rig)]
    fit, scene = fit_clip(tmp_path / "a.mkv", lambda frame: photos, 2, Plan(40, 10))
    assert fit.reports[1].dynamic == 0 and np.array_equal(scene.atlas(0), scene.atlas(1))
    assert np.array_equal(
        fit_clip(tmp_path / "b.mkv", lambda frame: photos, 1, Plan(40, 10))[1].atlas(0), scene.atlas(0)
    )


def test_a_fade_too_slow_to_see_between_frames_is_followed(rig, tmp_path):
    def faded(photo, frame):
        return replace(photo, pixels=(photo.pixels * (1 - 0.018 * frame)).round().astype(np.uint8))

    photos, test = [view.photo(0) for view in views(rig)], views(rig, "test")[0].photo(0)
    _, scene = fit_clip(tmp_path / "a.mkv", lambda frame: [faded(p, frame) for p in photos], 20, Plan(200, 36))
    first, last = (to_bytes(render(scene[i], test.camera, scene.near).rgb.permute(1, 2, 0)) for i in (0, 19))
    assert psnr(last, faded(test, 19).pixels) > psnr(first, faded(test, 19).pixels) + 6


def test_flow_is_lifted_to_the_true_shift_despite_a_wrong_camera(rig):
    torch.manual_seed(0)
    cameras = [view.camera for view in views(rig)]
    means = cameras[0].unproject(torch.tensor([96.0, 54]), torch.tensor(3.0)) + 0.1 * torch.randn(200, 3)
    shift = torch.tensor([0.2, -0.1, 0.15])
    flow = torch.stack([camera.project(means + shift)[0] - camera.project(means)[0] for camera in cameras])
    flow[3] = 0
    assert (lift_flow(means, cameras, flow, torch.ones(len(cameras), 200)) - shift).norm(dim=1).max() < 0.01


def test_one_camera_without_points_is_refused(rig, tmp_path):
    with pytest.raises(InputError, match="one place"):
        fit_clip(tmp_path / "a.mkv", lambda frame: [views(rig)[0].photo(0)], 1, Plan(5, 5))
