"""Damaged, dropped and black pictures are named once, and become absent photos."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from dataparsers.capture.faults import LEAST_PIXELS, find_faults
from dataparsers.media.images import ImageSequence
from dataparsers.reading import read_capture
from tests.dataparsers.media.test_timing import timed_video
from tests.dataparsers.media.test_video import SHORT_GROUPS, which_frame
from tests.support.capture_writers import HEIGHT, NAMES, WIDTH, damage, picture, save_video, write_transforms

NOISE = np.random.default_rng(0).integers(0, 256, (4 * HEIGHT, 4 * WIDTH, 3), np.uint8)


def filmed(root, frames, shot=picture):
    write_transforms(root, "videos")
    for camera, name in enumerate(NAMES):
        save_video(root / f"videos/{name}.mp4", [shot(camera, frame) for frame in range(frames)], options=SHORT_GROUPS)


def absent(view, frames):
    return [frame for frame in range(frames) if view.photo(frame).absent]


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("spoil", [lambda tail: bytes(900) + tail[900:], lambda tail: tail[900:], lambda tail: b""])
def test_a_jpeg_that_is_damaged_inside_is_left_out(tmp_path, capfd, options, spoil):
    write_transforms(tmp_path, "folders")
    files = tuple(tmp_path / f"{frame}.jpg" for frame in range(3))
    for file in files:
        Image.fromarray(NOISE).save(file, **options)
    whole = files[1].read_bytes()
    files[1].write_bytes(whole[:5000] + spoil(whole[5000:]))
    files[2].write_bytes(whole[:-2] + bytes(7) + whole[-2:] + b"A trailer, as phones append.")
    view = replace(read_capture(tmp_path).views[0], media=ImageSequence(files))
    assert absent(view, 3) == absent(view, 3) == [1]
    assert capfd.readouterr().out.count("1.jpg: the image is damaged") == 1


def test_a_frame_with_no_file_is_absent(tmp_path):
    write_transforms(tmp_path, "folders")
    view = read_capture(tmp_path).views[0]
    view = replace(view, media=ImageSequence((None, view.media.files[1], None)))
    assert absent(view, 3) == [0, 2] and view.media.path.name == "10.png"
    assert [view.frame_name(frame) for frame in range(3)] == ["10-1", "10", "10+1"]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_dropout_is_left_out_and_shifts_nothing(tmp_path, capsys, suffix):
    filmed(tmp_path, 24)
    path = timed_video(tmp_path / f"a.{suffix}", np.delete(np.arange(24), range(10, 15)) / 25, 25, (WIDTH, HEIGHT))
    path.replace(tmp_path / "videos/cam2.mp4")
    capture = read_capture(tmp_path)
    assert absent(capture.views[1], 24) == [10, 11, 12, 13, 14] and which_frame(capture.views[1].photo(15).pixels) == 10
    assert capsys.readouterr().out.count("cam2.mp4: frames 10 to 14 are missing") == 1
    faults = find_faults(capture, pixels=6 * LEAST_PIXELS)
    assert len(faults.found) == 1 and "cam2.mp4: frames 10 to 14 are missing" in faults.found[0]
    assert not faults.complete and "frames 0:2 of 24" in faults.checked[0]


def test_frames_that_are_predicted_from_a_damaged_one_are_left_out(tmp_path):
    filmed(tmp_path, 21)
    damage(tmp_path / "videos/cam1.mp4", [8])
    view = read_capture(tmp_path).views[0]
    lost = absent(view, 21)
    assert {*range(8, 14)} <= {*lost} <= {*range(5, 14)}
    assert all(which_frame(view.photo(frame).pixels) == frame for frame in {*range(21)} - {*lost})


def test_a_black_camera_is_a_fault_but_a_fade_is_not(tmp_path):
    def shot(camera, frame):
        capped = camera == 1 and frame < 3
        return (
            NOISE[:HEIGHT, :WIDTH] // 64 if capped else (picture(camera) * max(0, 1 - frame / 6) ** 3).astype(np.uint8)
        )

    filmed(tmp_path, 8, shot)
    capture = read_capture(tmp_path)
    assert [absent(view, 8) for view in capture.views] == [[], [0, 1, 2], []]
    faults = find_faults(capture)
    assert faults.complete and faults.found == ["cam2: frames 0:3 are black, though other cameras see light"]
