"""Frames come from video files exactly, in any order and from any thread."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest

from dataparsers.media.video import Video
from dataparsers.reading import read_capture
from splatcore.errors import InputError
from tests.support.capture_writers import HEIGHT, WIDTH, colour, damage, picture, save_video, write_transforms

FRAMES = 24
SHORT_GROUPS = {"x264-params": "keyint=7:scenecut=0:bframes=2:b-adapt=0"}
FAST_START = {"movflags": "faststart"}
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


def test_ten_bits_and_the_bt2020_matrix(tmp_path):
    rgb = np.array([220, 60, 30]) / 255
    luma = rgb @ (0.2627, 0.678, 0.0593)
    levels = 64 + 876 * luma, 512 + 448 * (rgb[2] - luma) / 0.9407, 512 + 448 * (rgb[0] - luma) / 0.7373
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, {"qp": "0", "x264-params": "colormatrix=bt2020nc"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = WIDTH, HEIGHT, "yuv420p10le"
        frame = av.VideoFrame(WIDTH, HEIGHT, "yuv420p10le")
        for plane, level in zip(frame.planes, levels, strict=True):
            plane.update(np.full(plane.buffer_size // 2, round(level), "<u2"))
        container.mux([*stream.encode(frame), *stream.encode()])
    assert np.abs(Video(tmp_path / "a.mp4").read(0) - 255 * rgb).max() < 1.5


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotation_metadata_stands_a_video_upright(tmp_path, turns):
    write_transforms(tmp_path, "videos")
    upright = picture(0)
    upright[:16, :16] = 255
    stored = np.ascontiguousarray(np.rot90(upright, -turns))
    save_video(tmp_path / "videos/cam1.mp4", [stored] * 3, turn=90 * turns)
    view = read_capture(tmp_path).views[0]
    assert np.abs(view.photo().pixels - upright.astype(int)).mean() < 3
    assert np.abs(view.preview(0) - upright.astype(int)).mean() < 3


def test_a_video_that_was_calibrated_on_its_side_stays_so(tmp_path):
    write_transforms(tmp_path, "videos")
    save_video(tmp_path / "videos/cam1.mp4", [picture(0)] * 3, turn=90)
    assert read_capture(tmp_path).views[0].photo().pixels.shape == (HEIGHT, WIDTH, 3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_is_read_by_time(tmp_path, name):
    times = np.delete(np.arange(FRAMES + 4) * 40, [5, 6, 13, 20]) + np.resize([0, 3, 0, -2, 0], FRAMES)
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "5", **SHORT_GROUPS})
        stream.cctx.width, stream.cctx.height, stream.cctx.time_base = WIDTH, HEIGHT, Fraction(1, 1000)
        for index, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(picture(0, index), format="rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    video = Video(tmp_path / name)
    assert (video.fps, video.frame_count) == (25, FRAMES + 4)
    for frame in [*range(FRAMES + 4), 20, 13, 6, 5]:
        assert which_frame(video.read(frame)) == np.abs(times - 40 * frame).argmin()


def test_rates_lengths_and_offsets_meet_on_one_clock(tmp_path):
    write_transforms(tmp_path, "videos")
    rates, offsets = {"cam1": 25, "cam2": 50, "cam10": 30}, {"cam1": 0.08, "cam2": -0.04, "cam10": 0.0}
    for name, rate in rates.items():
        counting_video(tmp_path / f"videos/{name}.mp4", rate=rate)
    (tmp_path / "sync.json").write_text(json.dumps(offsets))
    capture = read_capture(tmp_path)
    # cam2 is the last to start, at 0.04 s, and the first to end, at 0.5 s.
    assert (capture.fps, capture.frame_count) == (25, 12)
    for view in capture.views:
        expected = np.round((0.04 + np.arange(12) / 25 + offsets[view.name]) * rates[view.name])
        assert [which_frame(view.photo(frame).pixels) for frame in range(12)] == expected.tolist()


def test_opening_a_video_reads_only_its_ends(tmp_path):
    save_video(tmp_path / "b.mp4", [picture(0, frame % 20) for frame in range(300)], options=SHORT_GROUPS)
    damage(tmp_path / "b.mp4", range(100, 200))
    video = Video(tmp_path / "b.mp4")
    assert (video.frame_count, which_frame(video.read(299))) == (300, 19)
    with pytest.raises(InputError, match=r"\A.*b.mp4: frames 1\d\d to \d+ are missing or damaged\Z"):
        video.read(150)
    assert which_frame(video.read(45)) == 5


def test_a_video_that_was_cut_short_gives_its_first_frames(tmp_path):
    counting_video(tmp_path / "whole.mp4", options=SHORT_GROUPS)
    with av.open(tmp_path / "whole.mp4") as whole, av.open(tmp_path / "a.mp4", "w", options=FAST_START) as copied:
        stream = copied.add_stream_from_template(whole.streams.video[0])
        for packet in filter(lambda packet: packet.size, whole.demux()):
            packet.stream = stream
            copied.mux(packet)
    with av.open(tmp_path / "a.mp4") as container:
        end = list(container.demux())[14].pos
    (tmp_path / "a.mp4").write_bytes((tmp_path / "a.mp4").read_bytes()[:end])
    video = Video(tmp_path / "a.mp4")
    assert [which_frame(video.read(frame)) for frame in range(14)] == list(range(14))
    with pytest.raises(InputError, match="a.mp4: frame 14 cannot be decoded"):
        video.read(14)


def test_tags_may_be_in_any_encoding(tmp_path):
    counting_video(path := tmp_path / "a.mp4")
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", "Vidéo caméra".encode("latin-1")))
    assert which_frame(Video(path).read(3)) == 3
