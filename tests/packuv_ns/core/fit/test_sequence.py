"""Whole PackUV fits of the generated rig, without nerfstudio."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from dataparsers.reading import read_capture
from dataparsers.samples.furniture import furnished_room
from dataparsers.samples.rig import moving_shapes, props, write_rig
from dataparsers.samples.tracer import TracedImage
from packuv_ns.core.fit.clip import Clip
from packuv_ns.core.fit.first_frame import seed_scene
from packuv_ns.core.fit.scene import scene as scene_module
from packuv_ns.core.fit.scene import step as step_module
from packuv_ns.core.fit.scene.budget import prune_resting
from packuv_ns.core.fit.sequence import SequenceFit
from packuv_ns.core.motion.nodes import Nodes
from packuv_ns.core.motion.scene_flow import lift_flow
from packuv_ns.core.plan import PLANS, VideoPlan
from packuv_ns.core.runtime import Runtime
from packuv_ns.core.scene_file import SceneFile
from splatcore.errors import InputError
from splatcore.metrics.image import psnr
from splatcore.render.rasterizer import render
from tests.support.scenes import CPU


def views(rig, split="train", downscale=1):
    return [view for view in read_capture(rig, downscale).views if view.split == split]


def fit_clip(path, cameras, frames, plan, on_frame=lambda fit: None):
    fit = SequenceFit(Clip(cameras, frames, 30, None), plan, path, Runtime(CPU))
    fit.on_frame = lambda report: on_frame(fit)
    assert len(frames) <= len(list(fit.steps())) <= fit.total_steps
    fit.close()
    return fit, SceneFile(path)


def shown(scene, index, view):
    return render(scene[index], view.camera, scene.near).pixels()


def covered(view, shapes):
    return TracedImage.blank(view.camera).with_shapes(shapes, 0).covered()


@pytest.mark.parametrize(("sh_degree", "density", "lpo_from"), [(0, None, 0), (3, 0.5, 68)])
def test_the_file_holds_exactly_what_fitting_rendered(rig, tmp_path, monkeypatch, sh_degree, density, lpo_from):
    """Once LPO is on, the rasterizer sees only values that the file can hold. Each frame ends as it is stored."""
    project, rendered, finals = scene_module.project, [], []
    monkeypatch.setattr(scene_module, "project", lambda *call: rendered.append(call[0]) or project(*call))
    cameras, plan = [view.photo for view in views(rig, downscale=2)], VideoPlan(80, 36, sh_degree, density=density)
    _, scene = fit_clip(
        tmp_path / "a.mkv", cameras, range(2, 5), plan, lambda fit: finals.append(fit.scene.gaussians())
    )
    assert len(scene) == 3 and len(rendered) >= 80 + 2 * 36
    for decoded, final in zip(scene, finals, strict=True):
        assert len(final) > 500 and decoded.rows.numpy().tobytes() == final.rows.numpy().tobytes()
    low, step = torch.tensor(scene.packing.quantizer.low), torch.tensor(scene.packing.quantizer.step)
    for gaussians in rendered[lpo_from:]:
        codes = (gaussians.rows.detach()[:, 3:] - low) / step
        assert (codes - codes.round()).abs().max() < 1e-3


def test_large_photos_are_fitted_subsampled_nearly_as_well_as_whole(tmp_path, monkeypatch):
    write_rig(tmp_path / "rig", frames=3, cameras=8, width=384, height=216)
    cameras, scores = [view.photo for view in views(tmp_path / "rig")], []
    for pixels in ((20_000, scene_module.COARSE_PIXELS), (10**6, 10**6)):
        monkeypatch.setattr(scene_module.course, "STEP_PIXELS", pixels[0])
        monkeypatch.setattr(scene_module, "COARSE_PIXELS", pixels[1])
        fit, scene = fit_clip(tmp_path / "a.mkv", cameras, range(3), VideoPlan(150, 36))
        view = views(tmp_path / "rig", "test")[0]
        moving = covered(view, moving_shapes(2, 3, "enter"))
        found = [psnr(shown(scene, 2, view), view.photo(2).pixels, mask) for mask in (moving, ~moving)]
        scores.append([fit.scene.fit_subsampling(view.camera).stride, *found])
    (stride, *subsampled), (one, *whole) = scores
    # In so few steps, what moves loses up to about a decibel, by the seed.
    assert (stride, one) == (2, 1) and (np.subtract(whole, subsampled) < [1.5, 0.3]).all()


def test_static_gaussians_keep_their_bytes(packuv_run):
    scene = SceneFile(packuv_run / "scene.mkv")
    for index in range(1, len(scene)):
        before, after = scene.atlas(index - 1), scene.atlas(index)
        unchanged = (before == after).all(0)[before[13] > 0].mean()
        assert 0.7 < unchanged < 0.995


def test_each_switch_turns_its_part_off(rig, tmp_path):
    def fitted(**switches):
        cameras = [view.photo for view in views(rig, downscale=3)]
        fit, scene = fit_clip(tmp_path / "a.mkv", cameras, range(2), VideoPlan(60, 12, **switches))
        return fit.reports[1], fit.scene, scene[1]

    (full, _, _), (union, _, _), (unlabelled, _, _) = (fitted(labels=name) for name in ("visibility", "union", "none"))
    assert 0 < 2 * full.dynamic < union.dynamic < unlabelled.dynamic == unlabelled.gaussians
    _, scene, stored = fitted(lpo=False)
    assert 0 < (scene.gaussians().means - stored.means).abs().max() < 0.01
    report, scene, stored = fitted(uv_fitting=False, grid_side=32)
    assert (scene.dynamic.table["slot"] == -1).all() and len(scene) - len(stored) == report.removed_by_max_k > 0


def test_only_what_was_added_and_is_least_important_is_pruned_at_rest(rig):
    scene = seed_scene([view.photo(0) for view in views(rig, downscale=4)], None, VideoPlan(1, 1), Runtime(CPU))
    table, count = scene.dynamic.table, len(scene)
    table["importance"].copy_(torch.arange(count))
    table["added"].copy_(torch.arange(count) % 2 == 1)
    scene.freeze(torch.arange(count) >= 10)
    scene.budget = round((count - 20) / 1.1)
    prune_resting(scene)
    kept = set(scene.frozen["importance"].tolist())
    assert sorted(set(range(10, count)) - kept) == list(range(11, 11 + 2 * (count - len(scene)), 2))
    assert len(scene) == pytest.approx(count - 20, abs=1)


def test_the_paper_effort_has_the_papers_grid(rig):
    photos = [view.photo(0) for view in views(rig, downscale=4)]
    pyramid = seed_scene(photos, None, PLANS["paper"], Runtime(CPU)).dynamic.packing.grid.pyramid
    assert (pyramid.columns, pyramid.rows, pyramid.depth) == (1024, 1024, 8)


def test_a_still_scene_takes_no_steps_and_fitting_repeats(rig, tmp_path, monkeypatch):
    photos, steps = [view.photo(0) for view in views(rig, downscale=2)], []
    cameras = [lambda frame, photo=photo: photo for photo in photos]
    monkeypatch.setattr(step_module, "regularizers", lambda *arguments: steps.append(1) or 0)
    fit, scene = fit_clip(tmp_path / "a.mkv", cameras, range(32), VideoPlan(40, 10))
    assert len(steps) == 40 and np.array_equal(scene.atlas(0), scene.atlas(31))
    assert [report.index for report in fit.reports if report.keyframe] == [0, 30]
    assert np.array_equal(
        fit_clip(tmp_path / "b.mkv", cameras, range(1), VideoPlan(40, 10))[1].atlas(0), scene.atlas(0)
    )


def test_a_fade_too_slow_to_see_between_frames_is_followed(rig, tmp_path):
    def fading(view):
        photo = view.photo(0)
        return lambda frame: replace(photo, pixels=(photo.pixels * (1 - 0.018 * frame)).round().astype(np.uint8))

    test = views(rig, "test", 2)[0]
    _, scene = fit_clip(tmp_path / "a.mkv", [*map(fading, views(rig, downscale=2))], range(20), VideoPlan(200, 24))
    truth = fading(test)(19).pixels
    assert psnr(shown(scene, 19, test), truth) > psnr(shown(scene, 0, test), truth) + 8


def test_an_object_that_enters_is_soon_as_good_as_the_rest(packuv_run, rig):
    scene, view = SceneFile(packuv_run / "scene.mkv"), views(rig, "test")[0]
    lantern, truth = covered(view, moving_shapes(7, 9, "enter")[2:3]), view.photo(7).pixels
    assert not covered(view, moving_shapes(3, 9, "enter")[2:3]).any() and lantern.sum() > 200
    assert psnr(shown(scene, 6, view), truth, lantern) > psnr(shown(scene, 6, view), truth, ~lantern) - 5


def story(name, tmp_path):
    """Something happens between frames 1 and 2 of the rig, which are the file's 0 and 1."""
    write_rig(tmp_path / "rig", frames=5, width=128, height=72, story=name)
    cameras = [view.photo for view in views(tmp_path / "rig")]
    return *fit_clip(tmp_path / "a.mkv", cameras, range(1, 4), VideoPlan(400, 60)), views(tmp_path / "rig", "test")[0]


def test_an_object_that_leaves_leaves_no_ghost(tmp_path):
    _, scene, view = story("leave", tmp_path)
    crate = moving_shapes(1, 5, "leave")[1]
    there, truth = covered(view, [crate]), view.photo(3).pixels
    assert psnr(shown(scene, 0, view), truth, there) < 16 and psnr(shown(scene, 2, view), truth, there) > 27

    def solid(gaussians):
        inside = (np.abs(gaussians.means.numpy() - crate["centre"] - [0, 0, 0.06]) < crate["extent"] + 0.02).all(1)
        return gaussians.opacities[inside].sum()

    assert solid(scene[2]) < 0.15 * solid(scene[0])


def test_a_light_that_is_switched_on_is_followed(tmp_path):
    fit, scene, view = story("light", tmp_path)
    dark, lit = (psnr(shown(scene, index, view), view.photo(2).pixels) for index in (0, 1))
    assert fit.reports[1].cause == "appearance" and dark < 18 and lit > 29


def test_depth_maps_improve_the_depth(rig, tmp_path):
    def with_depth(view):
        traced = TracedImage.blank(view.camera).with_shapes(
            furnished_room() + props() + moving_shapes(0, 9, "enter"), 0
        )
        depth = (traced.distances * (traced.rays @ view.camera.forward))[::2, ::2].astype(np.float32)
        return replace(view.photo(0), depth=depth)

    photos, test, errors = [*map(with_depth, views(rig, downscale=2)[::4])], with_depth(views(rig, "test", 2)[0]), []
    for given in (photos, [replace(photo, depth=None) for photo in photos]):
        _, scene = fit_clip(tmp_path / "a.mkv", [lambda _, p=p: p for p in given], range(1), VideoPlan(200, 1))
        errors.append(np.abs(render(scene[0], test.camera, scene.near).depth.numpy() / test.depth - 1).mean())
    assert errors[0] < 0.6 * errors[1]


def test_flow_is_lifted_to_the_true_shift_despite_a_wrong_camera(rig):
    torch.manual_seed(0)
    cameras = [view.camera for view in views(rig)]
    means = cameras[0].unproject(torch.tensor([96.0, 54]), torch.tensor(3.0)) + 0.1 * torch.randn(200, 3)
    shift = torch.tensor([0.2, -0.1, 0.15])
    flow = torch.stack([camera.project(means + shift)[0] - camera.project(means)[0] for camera in cameras])
    flow[3] = 0
    lifted = lift_flow(means, cameras, flow, torch.ones(len(cameras), 200), Nodes.among(means))
    assert (lifted - shift).norm(dim=1).max() < 0.01


def test_nodes_find_the_turn_of_a_body_from_its_shifts():
    torch.manual_seed(0)
    means, turn = torch.randn(2000, 3) + 5, torch.tensor([0.1, -0.05, 0.02])
    found = Nodes.among(means).turns(means, turn.expand_as(means).cross(means, 1) + 3, torch.ones(2000))
    assert (found.median(0).values - turn).norm() < 0.15 * turn.norm()


def test_one_camera_without_points_is_refused(rig, tmp_path):
    with pytest.raises(InputError, match="one place"):
        fit_clip(tmp_path / "a.mkv", [views(rig)[0].photo], range(1), VideoPlan(5, 5))
