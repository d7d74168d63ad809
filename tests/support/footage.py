"""Raw footage made from the samples, and the errors of what `prepare` finds in it."""

import json
from itertools import islice

import av
import numpy as np
from scipy.spatial.transform import Rotation

from dataparsers.reading import read_capture
from tests.support.capture_writers import save_video


def cut_videos(rig, folder, skipped, frames):
    """Each of a rig's videos from a later frame on, as if its camera had been started late."""
    for path, skip in zip(sorted((rig / "videos").iterdir()), skipped, strict=True):
        with av.open(path) as container:
            pictures = [frame.to_ndarray(format="rgb24") for frame in islice(container.decode(), skip, skip + frames)]
        save_video(folder / path.name, pictures, rate=30, options={"crf": "12", "preset": "veryfast"})


def rotation_errors(capture, truth):
    """Degrees for each camera, after the one rotation that best aligns the two worlds."""
    true = {view.name: view.camera.rotation for view in read_capture(truth).views}
    turns = Rotation.from_matrix([view.camera.rotation.T @ true[view.name] for view in read_capture(capture).views])
    return np.degrees((turns * turns.mean().inv()).magnitude())


def offset_errors(capture, skipped, fps=30):
    """Frames for each camera, against the first. One that was started late has a negative offset."""
    errors = np.array(list(json.loads((capture / "sync.json").read_text()).values())) * fps + skipped
    return np.abs(errors - errors[0])


def dual_fisheye(height=128):
    x, y = np.meshgrid(np.arange(2 * height) % height, np.arange(height))
    inside = np.hypot(x - height / 2, y - height / 2) < height / 2
    return np.where(inside[..., None], np.dstack([x + 60, y + 60, x]), 4).astype(np.uint8)


def add_sound(path, samples, rate):
    """Give a video an AAC track."""
    silent = path.rename(path.with_name("silent.mp4"))
    with av.open(silent) as source, av.open(path, "w") as container:
        video = container.add_stream_from_template(source.streams.video[0])
        audio = container.add_stream("aac", rate, layout="mono")
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = video
            container.mux(packet)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*audio.encode(frame), *audio.encode()])
    silent.unlink()
