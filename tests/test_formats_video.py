"""Frames come from video files exactly, in any order and from any thread."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from dataparsers.formats.detect import read_capture
from dataparsers.formats.video import Video
from tests.capture_writers import HEIGHT, WIDTH, colour, picture, save_video, write_transforms

FRAMES = 24
SHORT_GROUPS = {"x264-params": "keyint=7:scenecut=0:bframes=2:b-adapt=0"}
OPEN_GROUPS = {"x264-params": "keyint=8:scenecut=0:bframes=2:b-adapt=0:open-gop=1"}


def which_frame(pixels):
    return round((pixels[..., 1].mean() - colour(0, 0)[1]) / (colour(0, 1) - colour(0, 0))[1])


def counting_video(path, **settings):
    save_video(path, [picture(0, frame) for frame in range(FRAMES)], **settings)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {"options": SHORT_GROUPS}),
        ("open.mp4", {"options": OPEN_GROUPS}),
        ("late.mkv", {"options": OPEN_GROUPS, "first_time": 50}),
        ("trimmed.mp4", {"options": SHORT_GROUPS, "first_time": -3}),
        ("a.avi", {"options": SHORT_GROUPS}),
        ("a.webm", {"codec": "libvpx-vp9", "options": {"g": "7"}}),
    ],
)
def test_any_order_gives_the_right_frames(tmp_path, name, settings):
    counting_video(tmp_path / name, **settings)
    hidden = max(0, -settings.get("first_time", 0))
    video = Video(tmp_path / name)
    assert video.frame_count == FRAMES - hidden
    frames = list(range(video.frame_count))
    order = [*frames, *frames[::-1], 5, 5, *np.random.default_rng(0).permutation(frames)]
    assert [which_frame(video.read(frame)) - hidden for frame in order] == order


def test_reading_in_order_opens_the_file_once(tmp_path, monkeypatch):
    counting_video(tmp_path / "a.mp4", options=SHORT_GROUPS)
    video, opened, real_open = Video(tmp_path / "a.mp4"), [], av.open
    monkeypatch.setattr(av, "open", lambda path, **options: opened.append(path) or real_open(path, **options))
    for frame in np.repeat(range(FRAMES), 2):
        video.read(frame)
    assert len(opened) == 1


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(("matrix", "red", "blue"), [("bt709", 0.2126, 0.0722), ("smpte170m", 0.299, 0.114)])
def test_colour_follows_the_tagged_matrix_and_range(tmp_path, matrix, red, blue, full_range):
    rgb = np.array([220, 60, 30]) / 255
    luma = rgb @ (red, 1 - red - blue, blue)
    chroma = np.array([(rgb[2] - luma) / (1 - blue), (rgb[0] - luma) / (1 - red)]) / 2
    levels = [255 * luma, *(128 + 255 * chroma)] if full_range else [16 + 219 * luma, *(128 + 224 * chroma)]
    planes = np.repeat(np.round(levels), [HEIGHT, HEIGHT // 4, HEIGHT // 4]).astype(np.uint8)[:, None].repeat(WIDTH, 1)
    tags = f"colormatrix={matrix}:fullrange={'on' if full_range else 'off'}"
    save_video(tmp_path / "a.mp4", [planes], layout="yuv420p", options={"x264-params": tags})
    assert np.abs(Video(tmp_path / "a.mp4").read(0) - 255 * rgb).max() < 1.5


def test_views_survive_copies_and_threads(tmp_path):
    write_transforms(tmp_path, "videos")
    counting_video(tmp_path / "videos/cam1.mp4", options=SHORT_GROUPS)
    view = read_capture(tmp_path).views[0]
    view.photo(3)
    for other in (copy.deepcopy(view), pickle.loads(pickle.dumps(view))):
        assert which_frame(other.photo(4).pixels) == 4
    order = [*range(FRAMES)] * 3
    with ThreadPoolExecutor(2) as pool:
        assert [which_frame(photo.pixels) for photo in pool.map(view.photo, order)] == order
    for frame in (-1, FRAMES):
        with pytest.raises(IndexError):
            view.photo(frame)
