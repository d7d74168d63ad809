"""The parts of PaD-GS, against its formulas and against scenes whose answer is known."""

import math
from dataclasses import replace
from functools import partial
from itertools import islice

import cv2
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from skimage.metrics import structural_similarity

from dataparsers.reading import read_capture
from dataparsers.samples import write_room
from dataparsers.samples.output import aimed
from dataparsers.samples.room import room_shapes
from dataparsers.samples.shapes import Paint, box
from dataparsers.samples.tracer import TracedImage
from padgs_ns.core.fit import paper, views
from padgs_ns.core.fit.anchor_growth import VoxelGrid, grow_and_prune
from padgs_ns.core.fit.loop import PanoramaFit
from padgs_ns.core.fit.poses import Poses
from padgs_ns.core.init.tripod import find_tripod
from padgs_ns.core.model.anchors import FEATURES, OFFSET, OFFSETS, new_anchors
from padgs_ns.core.model.decoder import Decoder
from padgs_ns.core.model.scaffold import Scaffold
from padgs_ns.core.plan import PanoramaPlan
from padgs_ns.core.scores import scores
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Photo, Points
from splatcore.metrics.image import psnr
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import project
from splatcore.render.rasterizer import render
from splatcore.train.step import differentiate
from splatcore.train.targets import Target
from tests.support.scenes import CPU, PANORAMA, PINHOLE, at_origin, random_rows

UNIT_GRID = VoxelGrid(torch.eye(3), torch.zeros(1, 3), 1.0)


def start(photos, points, plan):
    return PanoramaFit([lambda photo=photo: photo for photo in photos], points, plan, CPU)


def fitted(photos, points, plan):
    """Without baking."""
    fit = start(photos, points, plan)
    assert np.isfinite(list(islice(fit.steps(), plan.steps))).all()
    return fit


def shot(scene, camera):
    return scene.render(camera).pixels()


def score(fit, photos):
    return np.mean([psnr(shot(fit.scene, photo.camera), photo.pixels) for photo in photos])


def traced(camera, shapes=None):
    return Photo(camera, TracedImage.blank(camera).with_shapes(shapes or room_shapes(), 3).picture())


def split(capture):
    return ([view.photo() for view in capture.views if view.split == name] for name in ("train", "test"))


@pytest.fixture(scope="module")
def small(room):
    capture = read_capture(room, downscale=2)
    return *split(capture), capture.points


@pytest.fixture(scope="module")
def reference(small):
    return fitted(small[0], small[2], PanoramaPlan(200, tau=0.9, dagd=True))


def test_decoding_follows_the_papers_formulas():
    torch.manual_seed(0)
    turn = Rotation.random(rng=0)
    axes = torch.tensor(turn.as_matrix().T).float()
    decoder, latitude = Decoder(0.9, turn.as_matrix().T, 2.0), torch.linspace(-1.5, 1.5, 40)
    direction = torch.stack([latitude.cos(), 0 * latitude, latitude.sin()], 1)
    anchors = new_anchors(3 * direction @ axes + 1, torch.rand(40) + 0.1, torch.randn(40, FEATURES))
    anchors.values[:, OFFSET].normal_()
    with torch.no_grad():
        decoded = decoder(anchors["position"], anchors.values, np.ones(3))
        omega = 1 - latitude.cos()[:, None] ** 2
        inputs = torch.cat([anchors.values[:, :FEATURES], omega, torch.full((40, 1), 3 / 5), direction], 1)
        opacity, colour, covariance = decoder.opacity(inputs), decoder.colour(inputs), decoder.covariance(inputs)
    gaussians, size = decoded.gaussians, anchors.values[:, -1:, None].exp()
    expected = {
        "opacities": opacity.tanh().relu() * (1 - 0.9 * omega),
        "means": anchors["position"][:, None] + size * anchors.values[:, OFFSET].view(40, OFFSETS, 3) @ axes,
        "log_scales": (size * covariance.view(40, OFFSETS, 7)[..., :3].sigmoid()).log(),
        "sh": (colour.sigmoid() - 0.5) * 2 * math.sqrt(math.pi),
    }
    for name, value in expected.items():
        torch.testing.assert_close(getattr(gaussians, name).flatten(), value.flatten(), atol=2e-5, rtol=1e-4)
    torch.testing.assert_close(decoded.opacity, opacity.tanh().relu())
    own, shown = (Rotation.from_quat(q, scalar_first=True) for q in (covariance.view(-1, 7)[:, 3:], gaussians.quats))
    assert (turn * own).approx_equal(shown, 1e-4).all()


@pytest.mark.parametrize("own_axis", [False, True])
def test_looking_up_or_down_changes_no_opacity(reference, small, own_axis):
    """Only under the paper's settings does a tilted panorama measure latitude from its own axis."""
    scaffold, centre = replace(reference.scene.scaffold, own_axis=own_axis), small[1][0].camera.centre

    def opacities(lens, rise):
        return scaffold.decode(aimed(lens, centre, centre + (0, 1, rise))).gaussians.opacities

    for rise in (-20, -1, 1, 20):
        torch.testing.assert_close(opacities(PINHOLE, rise), opacities(PINHOLE, 0))
        assert torch.allclose(opacities(PANORAMA, rise), opacities(PINHOLE, 0), atol=1e-5) != own_axis


def test_pixel_weights_are_areas_on_the_sphere():
    mask = np.ones((60, 120), bool)
    mask[40:] = False  # Everything more than 30° below the horizon: a quarter of the sphere.
    weights = Target.of(Photo(at_origin(Lens.panorama(120, 60)), np.zeros((60, 120, 3), np.uint8), mask)).weights()
    assert float(weights.sum()) * (math.pi / 60) ** 2 == pytest.approx(3 * math.pi, rel=1e-3)


def three_anchors():
    features = torch.randn(3, FEATURES, generator=torch.Generator().manual_seed(0))
    anchors = new_anchors(torch.tensor([[0.0, 0, 0], [40, 0, 0], [80, 0, 0]]), torch.ones(3), features)
    means = anchors["position"].repeat_interleave(OFFSETS, 0)
    means[1], means[OFFSETS + 1], means[2] = torch.tensor([[20.0, 0, 0], [20.1, 0, 0], [0, 20, 0]])
    return anchors, features, means


def test_growth_fills_empty_cells_under_pulled_gaussians_and_prunes_closed_anchors():
    anchors, features, means = three_anchors()
    anchors["views"][:], anchors["coverage"][:], anchors["opacity"][:] = 10, 5, torch.tensor([9, 9, 0.01])
    anchors["screen_gradient"][0, 0], anchors["screen_gradient"][0, 1], anchors["screen_gradient"][1, 1] = 9, 2, 1
    grown = grow_and_prune(anchors, means, UNIT_GRID, goal=8)
    assert grown["position"].tolist() == [[0, 0, 0], [40, 0, 0], [20, 0, 0]]
    assert torch.equal(grown.values[2, :FEATURES], torch.maximum(features[0], features[1]))


def test_the_papers_growth_goes_by_thresholds_and_counts():
    count = 4000
    positions = 1000.0 * torch.cartesian_prod(torch.arange(count // 50), torch.arange(50), torch.zeros(1).long())
    anchors = new_anchors(positions, torch.ones(count), torch.zeros(count, FEATURES))
    learner = paper.PaperLearner(Scaffold(anchors, Decoder(0.9, np.eye(3), 1.0)), UNIT_GRID, PanoramaPlan(30_000))
    assert list(learner.rounds) == list(range(1_600, 15_000, 100))
    anchors.values[:, OFFSET.start + 2] = 100
    learner.gaussians(at_origin(PANORAMA))
    # By thousands: under the threshold; over the first alone; seen too seldom; closed.
    seen, slope = torch.tensor([[41, 41, 40, 41], [6.6e-5, 6.8e-5, 1, 0]]).repeat_interleave(1000, 1)
    anchors["coverage"][:, 0], anchors["screen_gradient"][:, 0] = seen, seen * slope
    anchors["views"][:], anchors["opacity"][:3000], anchors["opacity"][3000:] = 81, 0.82, 0.8
    learner.grow(1_600)
    grown = learner.scaffold.anchors
    new = grown["position"][:, 2] > 0
    assert torch.equal(grown["position"][~new], positions[:3000]) and 450 < new.sum() < 550
    assert set((grown["position"][new, 0] // 20_000).tolist()) == {1}
    torch.testing.assert_close(grown.values[new, -1].exp(), torch.full((int(new.sum()),), 16.0))


def test_what_a_mask_hides_does_not_change_the_fit(small):
    mask = np.ones((64, 128), bool)
    mask[50:, 30:90] = False

    def values(hidden):
        photos = [replace(p, mask=mask, pixels=np.where(mask[..., None], p.pixels, np.uint8(hidden))) for p in small[0]]
        return fitted(photos[:5], small[2], PanoramaPlan(30)).scene.baked.rows

    assert torch.equal(values(0), values(255))


@pytest.mark.parametrize("scale", [100, 0.01])
def test_the_worlds_units_and_axes_do_not_matter(reference, small, scale):
    turn = Rotation.random(rng=1).as_matrix()

    def moved(photo):
        camera = photo.camera
        return replace(photo, camera=Camera(camera.lens, camera.rotation @ turn.T, scale * camera.translation))

    points = Points(scale * small[2].positions @ turn.T, small[2].colours)
    fit = fitted([*map(moved, small[0])], points, reference.plan)
    assert score(fit, map(moved, small[1])) == pytest.approx(score(reference, small[1]), abs=0.2)


def test_a_tilted_camera_scores_as_a_level_one_and_no_seam_shows(reference, small):
    level = small[1][0].camera

    def result(degrees):
        rotation = Rotation.from_euler("x", degrees, degrees=True).as_matrix() @ level.rotation
        camera = Camera(level.lens, rotation, -rotation @ level.centre)
        truth = traced(camera.resized(256, 128)).within(128 * 64).pixels
        return scores(shot(reference.scene, camera), truth, np.ones((64, 128), bool), camera.lens)["ws_psnr"]

    assert [result(60), result(90)] == pytest.approx([result(0)] * 2, abs=0.5)
    behind = Camera(level.lens, level.rotation * [[-1], [1], [-1]], level.translation * [-1, 1, -1])
    assert psnr(np.roll(shot(reference.scene, behind), 64, 1), shot(reference.scene, level)) > 55


def with_rig(photo, random):
    """A round base, and a person who sways."""
    rig, sway = np.zeros(photo.pixels.shape[:2], np.uint8), random.integers(-1, 2)
    rig[112:] = 1
    cv2.ellipse(rig, (250 + sway, 112), (22, 30), 0, 0, 360, 1, -1)
    shade = np.uint8(random.integers(20, 50))
    return replace(photo, pixels=np.where(rig[..., None] > 0, shade, photo.pixels)), rig > 0


def test_what_travels_with_the_camera_is_found_and_nothing_else(room):
    photos, random = next(split(read_capture(room))), np.random.default_rng(0)
    assert find_tripod(photos) is None
    spoilt, rigs = zip(*(with_rig(photo, random) for photo in photos), strict=True)
    hidden = ~find_tripod(spoilt)[::2, ::2]
    assert hidden[np.any(rigs, 0)].mean() > 0.995 and hidden.sum() < 1.4 * rigs[0].sum()


def test_a_corridors_edges_are_not_a_tripod():
    dark, pale = Paint("202020", "303030", swirl=0.5), Paint("d0d0c0", "e0e0d0", swirl=0.5)
    shapes = [box((-1, -40, -1), (1, 40, 0), dark), *(box((x, -40, 0), (x + 1, 40, 3), pale) for x in (-2, 1))]
    cameras = [aimed(Lens.panorama(256, 128), (0, y, 1.5), (0, y + 1, 1.5)) for y in np.arange(8) / 2]
    assert find_tripod([traced(camera, shapes) for camera in cameras]) is None


def test_exposure_is_fitted_for_each_photo(reference, small):
    gains = np.resize([0.8, 1.0, 1.2], 12) / 1.2
    photos = [replace(p, pixels=(p.pixels * gain).astype(np.uint8)) for p, gain in zip(small[0], gains, strict=True)]
    fit = fitted(photos, small[2], reference.plan)
    usual = [replace(photo, pixels=(photo.pixels / 1.2).astype(np.uint8)) for photo in small[1]]
    assert score(fit, usual) > score(reference, small[1]) + 20 * math.log10(1.2) - 1


@pytest.mark.parametrize("by_place", [True, False])
def test_only_exposure_that_follows_the_place_goes_into_the_scene(small, by_place):
    gains = 0.85 + 0.15 * (np.sin(np.arange(12) * math.tau / 12) if by_place else np.resize([-1, 0, 1], 12))
    photos = [replace(p, pixels=(p.pixels * gain).astype(np.uint8)) for p, gain in zip(small[0], gains, strict=True)]
    fit = fitted(photos, small[2], PanoramaPlan(150))
    assert fit.views.exposure_in_colour == by_place != bool(fit.views.exposure.table.values.any())


def test_the_sky_lies_far_away(tmp_path):
    write_room(tmp_path / "yard", width=192, seed=3, roof=False)
    capture = read_capture(tmp_path / "yard")
    train, test = split(capture)
    scene, camera = fitted(train, capture.points, PanoramaPlan(150)).scene, test[0].camera
    sky = (
        TracedImage.blank(camera).with_shapes(room_shapes(False), 3).distances.reshape(96, 2, 192, 2).min((1, 3)) > 100
    )
    picture = render(scene.gaussians(camera), camera, scene.near)
    assert picture.alpha[sky].mean() > 0.95 and picture.depth[sky].median() > 30
    assert picture.depth[~sky].median() < 3


def test_surfaces_are_solid_where_the_points_lie(small):
    train, test, points = small
    scene, camera = fitted(train, points, PanoramaPlan(150)).scene, test[0].camera
    truth = TracedImage.blank(camera).with_shapes(room_shapes(), 3).distances[::2, ::2]
    assert np.median(np.abs(scene.render(camera).depth.numpy() / truth - 1)) < 0.05


def test_a_poses_slope_is_the_losss():
    gaussians, camera = Gaussians(random_rows(60, 0)), at_origin(PANORAMA)
    poses, weights = (
        Poses([camera], 2.0),
        torch.linspace(0, 9, PANORAMA.width).sin() * torch.ones(3, PANORAMA.height, 1).cumsum(1),
    )

    def result():
        camera_now = poses.refined(0, camera)
        projection, target = partial(project, camera=camera_now, near=0.1), Target(camera_now, weights, None)
        return differentiate(gaussians, projection, target, lambda step: (step.picture.rgb * weights).mean())

    slope, found = poses.slope(camera, gaussians, result().gradient), []
    for step in 2e-3 * torch.cat([torch.eye(6), -torch.eye(6)]):
        poses.table.values[0] = step
        found.append(result().loss)
    differences = (torch.stack(found[:6]) - torch.stack(found[6:])) / 4e-3
    assert (slope - differences).norm() < 0.1 * differences.norm()


def test_refinement_mends_poses(small):
    turns = np.random.default_rng(0).normal(0, 0.012, (12, 3))
    turns = Rotation.from_rotvec(turns - turns.mean(0))

    def spoilt(photo, turn):
        rotation = photo.camera.rotation @ turn.as_matrix()
        return replace(photo, camera=Camera(photo.camera.lens, rotation, -rotation @ photo.camera.centre))

    photos = [spoilt(photo, turn) for photo, turn in zip(small[0], turns, strict=True)]
    poses = fitted(photos, small[2], PanoramaPlan(400, refine_poses=True)).views.poses
    left = [poses.refined(i, photos[i].camera).rotation @ small[0][i].camera.rotation.T for i in range(12)]
    assert Rotation.from_matrix(left).magnitude().mean() < 0.5 * turns.magnitude().mean()


def test_large_panoramas_are_drawn_in_bands_within_the_cap(room, monkeypatch):
    monkeypatch.setattr(views, "WHOLE_PIXELS", 128 * 64)
    capture = read_capture(room)
    train, test = split(capture)
    fit = fitted(train, capture.points, PanoramaPlan(200, max_gaussians=5_000))
    lenses = [target.camera.lens for _, target in fit.views.targets(0)]
    assert len(lenses) == 200 and max(lens.width * lens.height for lens in lenses) == 128 * 64
    assert {lens.width for lens in lenses[150:]} == {256} and {64, -32} <= {lens.cy for lens in lenses[150:]}
    assert 4_000 < len(fit.learner) <= 5_000 and score(fit, test) > 21


def test_scores_respect_the_mask_and_the_sphere():
    random, lens = np.random.default_rng(0), Lens.panorama(120, 60)
    truth = cv2.GaussianBlur(random.integers(0, 200, (60, 120, 3), np.uint8), (0, 0), 1)
    render, mask = truth.copy(), np.ones((60, 120), bool)
    render[:10] += 20  # Above 60°: a sixth of the rows, and (1 − sin 60°) / 2 of the sphere.
    render[40:], mask[40:] = 255, False
    found, peak = scores(render, truth, mask, lens), 20 * math.log10(255 / 20)
    assert found["psnr"] == pytest.approx(peak + 10 * math.log10(4)) and found["psnr_lat_60_90"] == pytest.approx(peak)
    assert found["ws_psnr"] == pytest.approx(peak + 10 * math.log10(0.75 / ((1 - 3**0.5 / 2) / 2)), abs=0.01)
    assert found["psnr_lat_0_30"] == 100 and math.isnan(found["psnr_lat_-90_-60"])

    render[:40, :3] += 30
    padded = (np.pad(picture[:40], ((0, 0), (5, 5), (0, 0)), "wrap") for picture in (render, truth))
    options = {"channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False, "full": True}
    rows = structural_similarity(*padded, **options)[1][5:35, 5:-5].mean((1, 2))
    expected = np.average(rows, weights=np.sin((np.arange(5, 35) + 0.5) * math.pi / 60))
    assert scores(render, truth, mask, lens)["ws_ssim"] == pytest.approx(expected, abs=1e-4)


def test_what_is_transparent_stays_empty(small):
    def roofless(photo):
        rays = photo.camera.lens.rays(photo.camera.lens.pixel_centres()).numpy() @ photo.camera.rotation
        kept = rays[..., 2] < 0.7 * np.linalg.norm(rays, axis=2)
        return replace(photo, pixels=photo.pixels * kept[..., None], alpha=255 * kept.astype(np.uint8))

    train, test, points = small
    fit = fitted([*map(roofless, train)], points, PanoramaPlan(100))
    alpha = fit.scene.render(test[0].camera).alpha.numpy()
    assert alpha[: len(alpha) // 8].mean() < 0.05 and alpha[len(alpha) // 2 :].mean() > 0.95
