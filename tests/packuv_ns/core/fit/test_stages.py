"""The parts of PackUV's fitting, each against an answer found another way."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from torchvision.models.optical_flow import raft_large, raft_small

from packuv_ns.core.fit.clip import Clip, Frame
from packuv_ns.core.fit.keyframes import Peaks, Promotions
from packuv_ns.core.fit.report import FittedFrame
from packuv_ns.core.fit.scene.depth_loss import depth_loss
from packuv_ns.core.fit.scene.regularizers import regularizers
from packuv_ns.core.fit.stages.hidden_colours import pull_hidden_colours
from packuv_ns.core.motion.flow import dis_flow, estimator
from packuv_ns.core.motion.labels import Observation, ellipse_test, vote
from packuv_ns.core.motion.masks import Motion, MotionDetector
from packuv_ns.core.motion.pooling import neighbourhood
from packuv_ns.core.parallel.blending import blend_segments
from packuv_ns.core.plan import VideoPlan, VideoWeights
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Photo
from splatcore.errors import InputError
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import project
from splatcore.render.rasterizer import render
from splatcore.render.subsampling import Subsampling
from tests.support.atlases import packing_for, slotted, texels_of
from tests.support.scenes import CPU, PINHOLE, one_row, random_rows

AHEAD = Camera(Lens("pinhole", 64, 48, 60, 60, 32, 24), np.eye(3), np.zeros(3))
TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8), (64, 48))


def shifted(pixels):
    return Photo(AHEAD, np.roll(TEXTURE, pixels, 1))


def balls(centres, radius, opacity=0.99):
    centres = torch.tensor(centres, dtype=torch.float32)
    return Gaussians.spheres(centres, torch.full((len(centres),), radius), torch.ones_like(centres), opacity, 0)


def test_keyframes_are_the_highest_flow_peaks_that_are_far_enough_apart():
    speeds, asked = np.zeros(170, int), []
    speeds[[10, 35, 50, 60, 85]] = 6, 2, 4, 3, 1
    places = speeds.cumsum()
    clip = Clip([lambda index: asked.append(index) or shifted(places[index])], range(170), 30, None)
    peaks, found = Peaks(0), []
    for index in range(1, 170):
        if peaks.is_peak(index, clip):
            peaks = Peaks(index)
            found.append(index)
        assert max(asked, default=0) <= index + 30
    assert found == [50, 85, 115, 145]  # The last two split footage in which nothing moves.


@pytest.mark.parametrize(
    ("event", "cause"),
    [({}, None), ({"colour": 110}, "appearance"), ({"unmatched": 0.05}, "disocclusion"), ({"psnr": 28.5}, "drift")],
)
def test_a_frame_is_promoted_once_for_its_cause(event, cause):
    promotions, causes = Promotions([[100] * 3] * 3), []
    for index in range(1, 9):
        now = {"colour": 101, "unmatched": 0.004, "psnr": 30} | (event if index >= 5 else {})
        motions = [Motion(np.full(3, now["colour"]), TEXTURE, now["unmatched"])] * 3
        previous = FittedFrame(index - 1, causes[-1] if causes else "first", 0, 0, now["psnr"], None)
        causes.append(promotions.cause(Frame(index, [], motions), previous, peak=False))
    assert causes == [None] * 4 + [cause] + [None] * 3


def test_the_ellipse_test_is_the_papers(device):
    torch.manual_seed(0)
    rows, mask = random_rows(60, 0, log_scale=-3), torch.zeros(48, 64, dtype=torch.bool)
    rows[:, :3], rows[:, 10] = torch.rand(60, 3) * torch.tensor([1.6, 1.2, 0.5]) + torch.tensor([-0.8, -0.6, 2]), 9
    mask[20:24, 10:14] = mask[5, 50] = True
    gaussians = Gaussians(rows.double())
    x, y, z = gaussians.means.T
    jacobian = 60 * torch.stack([1 / z, 0 * z, -x / z**2, 0 * z, 1 / z, -y / z**2], 1).view(-1, 2, 3)
    spread = jacobian @ gaussians.axes().mT
    offsets = mask.nonzero().flip(1) + 0.5 - AHEAD.project(gaussians.means)[0][:, None]
    least = (offsets @ (spread @ spread.mT + 0.3 * torch.eye(2)).inverse() * offsets).sum(-1).amin(1)
    found = ellipse_test(Gaussians(rows.to(device)), AHEAD, 0.1, mask.to(device)).cpu()
    assert 5 < found.sum() < 50 and torch.equal(found, least <= 9)


def test_the_wall_behind_a_moving_thing_is_dynamic_only_by_the_papers_rule():
    gaussians = balls([[0, 0, 2], [0, 0, 2.02], [0, 0, 4]], 0.1)
    mask = render(Gaussians(gaussians.rows[:2]), AHEAD, 0.1).alpha > 0.2
    observations = [Observation.of(project(gaussians, AHEAD, 0.1), Subsampling(AHEAD.lens), mask, None)] * 3
    importance = torch.tensor([0, 0, 30.0])  # Other cameras see the wall stand still.
    assert vote(gaussians, 10, importance, observations, 3).tolist() == [True, True, False]
    assert ellipse_test(gaussians, AHEAD, 0.1, mask).all()
    assert not vote(gaussians, 10, importance, observations[:2], 3).any()


def test_a_large_photos_flow_is_kept_small_and_given_in_its_own_pixels():
    large = cv2.resize(TEXTURE, (1280, 960), interpolation=cv2.INTER_CUBIC)
    first, second = (Photo(AHEAD.resized(1280, 960), np.roll(large, shift, 1)) for shift in (0, 12))
    motion = MotionDetector(first, dis_flow, CPU).advance(second)
    assert motion.flow.numel() < 2.02 * 300_000 and motion.mask.shape == (960, 1280)
    assert motion.flow_at(960, 1280).flatten(1).median(1).values.tolist() == pytest.approx([12, 0], abs=0.3)


@pytest.mark.parametrize("build", [raft_small, raft_large])
def test_raft_runs_from_a_weights_file(build, tmp_path):
    torch.manual_seed(0)
    model = build().eval()
    torch.save(model.state_dict(), tmp_path / "raft.pth")
    flow = estimator(VideoPlan(1, 1, flow="raft", raft_weights=str(tmp_path / "raft.pth")), CPU)
    pictures = [cv2.resize(shifted(shift).pixels, (136, 128)) for shift in (0, 2)]
    with torch.no_grad():
        expected = model(*(torch.tensor(picture).permute(2, 0, 1)[None] / 255 * 2 - 1 for picture in pictures))[-1][0]
    np.testing.assert_allclose(flow(*pictures), expected.permute(1, 2, 0), atol=0.02)
    if build is raft_small:
        motion = MotionDetector(shifted(0), flow, CPU).advance(shifted(3))
        assert motion.flow.shape == (2, 48, 64) and motion.mask.any()


class Trap:
    def __reduce__(self):
        return pytest.fail, ("The weights file was executed.",)


@pytest.mark.parametrize("content", [{"weight": torch.ones(1)}, Trap(), [1], None])
def test_other_weights_files_are_refused(content, tmp_path):
    if content is not None:
        torch.save(content, tmp_path / "raft.pth")
    with pytest.raises(InputError, match="raft.pth (is not a state dict|cannot be read)"):
        estimator(VideoPlan(1, 1, flow="raft", raft_weights=str(tmp_path / "raft.pth")), CPU)


def test_the_overdraw_term_shrinks_the_longest_axes_of_what_covers_most(device):
    rows, lens = one_row((0, 0, 2), (0.004, 0.003, 1e-5)).repeat(2, 1).requires_grad_(), PINHOLE.resized(80, 80)
    tiles = torch.tensor([[0.0, 10, 0, 10], [0, 5, 0, 2]], device=device)  # The whole picture, and a tenth of it.
    (slope,) = torch.autograd.grad(regularizers(rows.to(device), 1, tiles, lens, VideoWeights()), rows)
    expected = 4e-6 * torch.tensor([[1], [0.1]]) * torch.tensor([0.64, 0.36, 0])
    torch.testing.assert_close(slope[:, 3:6], expected, atol=1e-10, rtol=1e-3)


def test_the_regularizers_are_the_papers(device):
    rows = random_rows(50, 0, log_scale=-1).requires_grad_()
    gaussians = Gaussians(rows)
    excess, alpha = (gaussians.log_scales.exp().amax(1) / 2 - 0.05).relu(), gaussians.opacities
    expected, ours = (
        1e-4 * excess.square().mean() + 1e-4 * (alpha * (1 - alpha)).mean(),
        regularizers(rows.to(device), 2, torch.zeros(50, 4, device=device), PINHOLE, VideoWeights()),
    )
    assert float(ours.detach()) == pytest.approx(float(expected.detach()), rel=1e-4)
    torch.testing.assert_close(
        *(torch.autograd.grad(loss, rows)[0] for loss in (ours, expected)), atol=1e-10, rtol=1e-3
    )


@pytest.mark.parametrize(("measured", "direction"), [(3.0, 1), (1.0, -1), (0.0, 0)])
def test_the_depth_loss_pulls_toward_the_measured_surface(measured, direction):
    rows = balls([[0, 0, 2]], 5.0).rows.requires_grad_()
    loss = depth_loss(render(Gaussians(rows), AHEAD, 0.1), torch.full((48, 64), measured), torch.ones(48, 64))
    assert -torch.autograd.grad(loss, rows)[0][0, 2].sign() == direction


def test_blending_segments_takes_the_new_fit_from_the_floor_up():
    packing = packing_for(0)
    old, new = (texels_of(slotted(packing, random_rows(500, seed))) for seed in (0, 1))
    mixed = blend_segments(old, new, 0.5, packing, 2000)
    before, after, now = (packing.unpack(texels).rows for texels in (old, new, mixed))
    heights = [rows[:, :3] @ torch.tensor(packing.quantizer.axes[2]) for rows in (before, after)]
    level = heights[1].quantile(0.5)
    expected = torch.cat([before[heights[0] > level], after[heights[1] <= level]])
    assert (np.diff(mixed.slots) > 0).all() and torch.equal(now.unique(dim=0), expected.unique(dim=0))
    assert np.array_equal(blend_segments(new, replace(new), 0.5, packing, 2000).codes, new.codes)


def test_a_hidden_speck_takes_its_neighbours_colour_and_one_that_shows_keeps_its_own():
    cloud = slotted(packing_for(0), random_rows(200, 0))
    colours, importance = cloud.table.values[:, 11:14], cloud.table["importance"]
    colours[:], importance[:] = -1, 30
    colours[:2], importance[:2] = torch.tensor([-1.0, 2, -1]), torch.tensor([0.5, 300])
    for _ in range(10):
        pull_hidden_colours(cloud, neighbourhood(torch.rand(len(cloud), 3, generator=torch.Generator().manual_seed(0))))
    assert (colours[0] + 1).abs().max() < 0.3 and colours[1, 1] > 1.95
