"""The frame rate and each frame's time, in every container and across a recording's chapters."""

import pickle
from fractions import Fraction

import av
import numpy as np
import pytest

from dataparsers.media import timeline
from dataparsers.media.source import open_chapters
from dataparsers.media.video import Video
from splatcore.errors import InputError
from tests.dataparsers.media.test_video import FRAMES, counting_video, which_frame
from tests.dataparsers.media.tools import encode
from tests.support.capture_writers import picture

CLOCK = Fraction(1, 120_000)


def timed_video(path, seconds, stated=30, size=(16, 16)):
    """Write a frame at each of these times, under a header that states a rate of its own."""
    path.parent.mkdir(exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", stated, {"preset": "veryfast", "crf": "5", "g": "30"})
        stream.cctx.width, stream.cctx.height, stream.cctx.time_base, stream.cctx.thread_count = *size, CLOCK, 1
        for index, time in enumerate(seconds):
            frame = av.VideoFrame.from_ndarray(picture(0, index % FRAMES, size), format="rgb24")
            frame.pts, frame.time_base = round(time / CLOCK), CLOCK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("rate", [Fraction(30000, 1001), 120, Fraction(120000, 1001), 240, Fraction(240000, 1001)])
def test_high_rates_are_exact_even_with_millisecond_timestamps(tmp_path, suffix, rate):
    video = Video(timed_video(tmp_path / f"a.{suffix}", np.arange(130) / rate, rate))
    assert (video.fps, video.frame_count) == (pytest.approx(float(rate), rel=1e-5), 130)
    assert [which_frame(video.read(frame)) for frame in range(100, 130)] == [n % FRAMES for n in range(100, 130)]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(("early", "usual"), [(15, 30), (60, 30), (24, 25), (30, 240)])
def test_a_variable_rate_is_that_of_most_frames(tmp_path, suffix, early, usual):
    seconds = np.cumsum([0] + [1 / early] * 30 + [1 / usual] * 200)
    video = Video(timed_video(tmp_path / f"a.{suffix}", seconds, early))
    assert video.fps == pytest.approx(usual, rel=1e-3)
    assert which_frame(video.read(video.frame_count - 1)) == 230 % FRAMES


def test_a_long_file_is_sampled(tmp_path, monkeypatch):
    path, read, timestamps = timed_video(tmp_path / "a.mkv", np.arange(3000) / 30), [], timeline.timestamps
    monkeypatch.setattr(timeline, "timestamps", lambda *call: (read.append(1) or stamp for stamp in timestamps(*call)))
    assert Video(path).frame_count == 3000 and 0 < len(read) < 500


@pytest.mark.parametrize("name", ["a.m2ts", "a.mpg", "a.mxf", "a.flv", "a.wmv", "a.y4m", "a.3gp"])
def test_other_containers_give_the_right_frames_in_any_order(tmp_path, name):
    codec = {"a.3gp": "-c:v libx264", "a.m2ts": "-bf 2", "a.mpg": "-c:v mpeg2video -bf 2"}.get(name, "")
    frames = [picture(0, frame) for frame in range(FRAMES)]
    video = Video(encode(tmp_path / name, frames, f"-pix_fmt yuv420p -q:v 1 -g 7 {codec}"))
    order = [*range(FRAMES), *range(FRAMES)[::-1]]
    assert (video.fps, video.frame_count) == (25, FRAMES)
    assert [which_frame(video.read(frame)) for frame in order] == order


def test_chapters_play_end_to_end(tmp_path):
    paths = [tmp_path / f"GX0{number}0042.MP4" for number in (1, 2, 3)]
    counting_video(paths[0])
    counting_video(paths[1], first_time=50)
    counting_video(paths[2], rate=50)
    media = pickle.loads(pickle.dumps(open_chapters(paths[:2])))
    assert (media.files, media.path, media.fps, media.frame_count) == (tuple(paths[:2]), paths[0], 25, 2 * FRAMES)
    positions = [0, FRAMES - 0.6, FRAMES - 0.4, 2 * FRAMES - 1, 3]
    assert [which_frame(media.read(at)) for at in positions] == [0, FRAMES - 1, 0, FRAMES - 1, 3]
    with pytest.raises(InputError, match="GX030042.MP4: its size or frame rate differs"):
        open_chapters(paths)
