"""The scene between its frames, and its trajectories, against the generated rig's true motion."""

import numpy as np
import pytest
import torch

from dataparsers.samples.rig import moving_shapes
from packuv_ns.core.plan import VideoPlan
from packuv_ns.core.scene_file import SceneFile
from splatcore.metrics.change import moved_between
from splatcore.metrics.image import psnr
from tests.packuv_ns.core.fit.test_sequence import fit_clip, views
from tests.support.atlases import packing_for, write
from tests.support.commands import packuv
from tests.support.scenes import one_row


@pytest.fixture
def three(tmp_path):
    """One Gaussian moves 1 along x into another slot, one beside it ends, and one begins beside it."""
    packing = packing_for(0)

    def frame(places, slots, sources):
        rows = torch.cat([one_row(place, (0.1, 0.1, 0.1)) for place in places])
        return packing.pack(packing.quantizer.encode(rows), torch.tensor(slots), torch.tensor(sources))

    frames = [frame([(0, 0, 1), (0, 0.2, 1)], [3, 9], [-1, -1]), frame([(1, -0.2, 1), (1, 0, 1)], [3, 7], [-1, 3])]
    return SceneFile(write(tmp_path / "a.mkv", packing, frames))


def test_gaussians_move_by_their_sources_and_the_others_fade_along(three):
    gaussians, full = three.at(0.25), three[0].opacities[0].item()
    np.testing.assert_allclose(gaussians.means, [[0.25, 0, 1], [0.25, 0.2, 1], [0.25, -0.2, 1]], atol=2e-3)
    np.testing.assert_allclose(gaussians.opacities, [full, full, full / 2], atol=1e-4)
    assert torch.equal(three.at(1).rows, three[1].rows) and torch.equal(three[::-1].at(0.75).rows, gaussians.rows)
    with pytest.raises(IndexError, match="from 0 to 1"):
        three.at(1.01)


def test_a_point_outlives_its_gaussian_and_a_new_one_is_not_visible_before_its_time(three):
    tracks = three.tracks()
    order = tracks.positions[0, :, 1].argsort()
    assert tracks.visible[:, order].tolist() == [[False, True, True], [True] * 3]
    np.testing.assert_allclose(tracks.positions[:, order, 0], [[1, 0, 0], [1, 1, 1]], atol=2e-3)


def test_frames_between_fitted_ones_beat_holding_the_nearest(rig, tmp_path):
    fit, scene = fit_clip(tmp_path / "a.mkv", [view.photo for view in views(rig)], range(0, 5, 2), VideoPlan(250, 48))
    assert [report.index for report in fit.reports] == [0, 2, 4] and (scene.fps, scene.frame_step) == (15, 2)
    view = views(rig, "test")[0]
    for frame in (1, 3):
        photo, moving = view.photo(frame), moved_between(view.photo(frame - 1), view.photo(frame))
        between, *held = (
            psnr(scene.render(view.camera, time / 2).pixels(), photo.pixels, moving)
            for time in (frame, frame - 1, frame + 1)
        )
        assert between > max(held) + 3


def test_tracks_follow_the_ball_and_the_crate(packuv_run, tmp_path):
    packuv("tracks", packuv_run / "scene.mkv", tmp_path / "a.npz")
    positions, visible, frames = (np.load(tmp_path / "a.npz")[name] for name in ("positions", "visible", "frames"))
    assert frames.tolist() == [*range(1, 9)] and positions.shape == (*visible.shape, 3)
    for before, after in zip(moving_shapes(1, 9, "enter")[:2], moving_shapes(8, 9, "enter"), strict=False):
        outside = np.linalg.norm((np.abs(positions[0] - before["centre"]) - before["extent"]).clip(0), axis=1)
        on, shift = visible[0] & (outside < before["radius"] + 0.01), after["centre"] - before["centre"]
        errors = np.linalg.norm(positions[-1, on] - positions[0, on] - shift, axis=1)
        assert on.sum() > 100 and visible[-1, on].mean() > 0.8
        # The crate travels only eight pixels of this small rig, and a pixel is 1.7 cm.
        assert np.median(errors) < max(0.1 * np.linalg.norm(shift), 0.025)
    with pytest.raises(SystemExit, match="already exists"):
        packuv("tracks", packuv_run / "scene.mkv", tmp_path / "a.npz")
