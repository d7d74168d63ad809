"""`prepare` finds the offsets and poses of footage that comes with none."""

import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.signal import resample_poly

from dataparsers.inspection.offsets import Delay, solve_offsets
from dataparsers.media.video import Video
from dataparsers.prepare.audio import sound_delays
from dataparsers.prepare.frames import choose_frames
from dataparsers.reading import read_capture
from dataparsers.samples import write_rig, write_room
from packuv_ns import cli as packuv
from padgs_ns import cli as padgs
from tests.dataparsers.inspection.test_command import command
from tests.support.capture_writers import picture, save_image, save_video
from tests.support.footage import add_sound, cut_videos, dual_fisheye, offset_errors, rotation_errors

SKIPPED = np.array([2, 0, 3, 1, 4, 0, 2])


def test_a_rig_is_solved_from_its_silent_videos(tmp_path, capfd):
    truth, raw, out = tmp_path / "truth", tmp_path / "raw é", tmp_path / "out"
    write_rig(truth, frames=16, cameras=len(SKIPPED))
    cut_videos(truth, raw, SKIPPED, 12)
    save_video(raw / "lens cap.MP4", [picture(0, size=(320, 180))] * 12, rate=30)
    (raw / "test.txt").write_text("cam03\nlens cap\n")
    before = sorted(raw.iterdir())
    command(packuv, "prepare", raw, out)
    printed = capfd.readouterr()
    assert "Failed to register, and left out: lens cap.MP4" in printed.out and not printed.err
    assert offset_errors(out, SKIPPED).max() < 0.5 and rotation_errors(out, truth).max() < 0.5
    assert sorted(path.name for path in out.iterdir()) == ["points.ply", "sync.json", "test.txt", "transforms.json"]
    capture = read_capture(out)
    assert capture.frame_count == 8 and sorted(raw.iterdir()) == before
    for ours, true in zip(capture.views, read_capture(truth).views, strict=True):
        assert ours.media.path.parent == raw and ours.split == ("test" if ours.name == "cam03" else "train")
        differences = [cv2.norm(ours.photo(3).pixels, true.photo(frame).pixels) for frame in range(16)]
        assert np.argmin(differences) == 3 + SKIPPED.max()


def test_still_chapters_are_synchronized_by_their_sound_in_an_upright_world(rig, tmp_path, capsys):
    clatter = np.random.default_rng(0).normal(0, 0.1, 24000)
    true = read_capture(rig).views[::2]
    for view, skip in zip(true, SKIPPED, strict=True):
        for chapter in (1, 2):
            save_video(path := tmp_path / f"raw/{view.name}/GX0{chapter}0042.MP4", [view.photo().pixels] * 12, rate=30)
            add_sound(path, clatter[800 * skip + 9600 * (chapter - 1) :][:9600], 24000)
    command(packuv, "prepare", tmp_path / "raw", tmp_path / "out")
    assert capsys.readouterr().out.count("from sound") == 7 and offset_errors(tmp_path / "out", SKIPPED).max() < 0.02
    capture = read_capture(tmp_path / "out")
    assert capture.frame_count == 24 - SKIPPED.max()
    verticals = [[view.camera.rotation[:, 2] for view in views] for views in (capture.views, true)]
    np.testing.assert_allclose(*verticals, atol=0.03)


def test_sound_gives_delays_between_frames(tmp_path):
    random = np.random.default_rng(0)
    room = resample_poly(random.normal(size=16000) * np.repeat(random.random(40) ** 3, 400), 12, 1)
    starts = [0.5, 0.11, 0.837]
    for index, (start, rate) in enumerate(zip([*starts, None], (48000, 16000, 48000, 48000), strict=True)):
        heard = 0 if start is None else room[round(start * 48000) :][: 3 * 48000 : 48000 // rate]
        save_video(tmp_path / f"{index}.mp4", [picture(0)] * 3)
        add_sound(tmp_path / f"{index}.mp4", 0.2 * heard + random.normal(0, 0.05, 3 * rate), rate)
    offsets = solve_offsets(4, sound_delays([Video(tmp_path / f"{index}.mp4") for index in range(4)], 30))
    np.testing.assert_allclose(offsets, [0, 30 * 0.39, 30 * -0.337, np.nan], atol=0.02)


def test_a_false_delay_is_outvoted():
    truth = [0, 3, -2, 1, -1]
    delays = [Delay(i, j, truth[j] - truth[i] + 20 * ((i, j) == (0, 1)), 1) for j in range(5) for i in range(j)]
    np.testing.assert_allclose(solve_offsets(6, delays), [*truth, np.nan], atol=0.2)


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    write_room(folder, views=6, width=640)
    return folder


def test_panoramas_are_solved_from_photos(loop, tmp_path, capsys):
    raw = shutil.copytree(loop / "images", tmp_path / "raw")
    save_image(raw / "wall.JPG", picture(0, size=(640, 320)))
    save_image(raw / "mask.png", np.pad(np.full((30, 64), 255, np.uint8), ((0, 2), (0, 0))))
    command(padgs, "prepare", raw, tmp_path / "out")
    assert "Failed to register, and left out: wall.JPG" in capsys.readouterr().out
    errors = rotation_errors(tmp_path / "out", loop)
    assert len(errors) == 6 and errors.max() < 0.5
    assert read_capture(tmp_path / "out").views[0].photo().mask.mean() == 30 / 32


def test_panoramas_are_solved_from_the_sharp_frames_of_a_video(loop, tmp_path):
    photos = [np.array(Image.open(path)) for path in sorted((loop / "images").iterdir())]
    frames = [frame for photo in photos for frame in (cv2.blur(photo, (5, 5)), photo, cv2.blur(photo, (5, 5)))]
    save_video(tmp_path / "walk.mp4", frames, options={"preset": "ultrafast"})
    command(padgs, "prepare", tmp_path / "walk.mp4", tmp_path / "out")
    views = read_capture(tmp_path / "out").views
    assert [int(view.name) for view in views] == [1, 4, 7, 10, 13, 16]
    centres = np.array([view.camera.centre for view in views])
    radii = np.linalg.norm(centres - centres.mean(0), axis=1)
    assert np.ptp(radii) < 0.05 * radii.mean()


def test_frames_are_spaced_by_travel_and_not_by_time(tmp_path):
    wall = cv2.resize(np.random.default_rng(0).integers(256, size=(32, 64, 3), dtype=np.uint8), (256, 128))
    x, y = np.meshgrid(np.arange(256, dtype=np.float32), np.arange(128, dtype=np.float32))
    travelled = [0] * 40 + list(range(40))
    frames = [cv2.remap(wall, x + 0.5 * step * np.sin(x * np.pi / 128), y, cv2.INTER_LANCZOS4) for step in travelled]
    save_video(tmp_path / "walk.mp4", frames, options={"preset": "ultrafast"})
    chosen = [travelled[frame] for frame in choose_frames(Video(tmp_path / "walk.mp4"), 6)]
    assert len(chosen) == 6 and np.diff(chosen).min() >= 3 and chosen[-1] > 33


@pytest.mark.parametrize(
    ("program", "pixels", "suffix", "words"),
    [
        (padgs, picture(0), "jpg", "0.jpg: 64×48 is an ordinary pinhole picture"),
        (padgs, dual_fisheye(), "jpg", "0.jpg: raw dual-fisheye"),
        (padgs, picture(0, size=(128, 64)), "jpg", "3 panoramas failed to register"),
        (padgs, picture(0), "mp4", "holds 3 videos"),
        (packuv, picture(0), "mp4", "0.mp4, 1.mp4, 2.mp4 failed to register"),
        (packuv, picture(0, size=(128, 64)), "jpg", "padgs prepare"),
    ],
)
def test_footage_that_cannot_be_solved_leaves_nothing_behind(tmp_path, program, pixels, suffix, words):
    for index in range(3):
        path = tmp_path / f"raw/{index}.{suffix}"
        save_video(path, [pixels]) if suffix == "mp4" else save_image(path, pixels)
    with pytest.raises(SystemExit, match=words):
        command(program, "prepare", tmp_path / "raw", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_edges_tell_a_panorama_from_a_wide_photo(loop, rig, tmp_path):
    for index, view in enumerate(read_capture(rig).views[:3]):
        save_image(tmp_path / f"photos/{index}.png", view.photo().pixels[:96])
        save_video(tmp_path / f"videos/{index}.mp4", [np.array(Image.open(loop / f"images/pano0{index}.png"))])
    with pytest.raises(SystemExit, match="png: its left and right edges do not meet"):
        command(padgs, "prepare", tmp_path / "photos", tmp_path / "out")
    with pytest.raises(SystemExit, match="mp4: it is a 360° video"):
        command(packuv, "prepare", tmp_path / "videos", tmp_path / "out")


def test_nothing_is_written_among_a_users_files(loop, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for out, words in ((tmp_path, "not an empty folder"), (loop / "images/out", "inside the footage")):
        with pytest.raises(SystemExit, match=words):
            command(padgs, "prepare", loop / "images", out)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"] and not (loop / "images/out").exists()
