"""A camera rig's videos, with a fast ball, a slow crate, and a lantern."""

import math
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import av
import numpy as np
import tyro
from av.video.reformatter import ColorRange, Colorspace
from jaxtyping import Int16, UInt8
from scipy.io import wavfile

from dataparsers.samples.furniture import HEIGHT, WALNUT, furnished_room
from dataparsers.samples.output import aimed, create_folder, describe_sample, held_out
from dataparsers.samples.shapes import Paint, Vector, ball, box, rod
from dataparsers.samples.tracer import LAMP_LIGHT, TracedImage
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.errors import InputError
from splatcore.process.threads import in_parallel

Story = Literal["enter", "leave", "light", "still"]
FPS = 30
# At this small size, halving the colour resolution would blur every edge.
PIXEL_FORMAT = "yuv444p"
X264_OPTIONS = {"crf": "10", "preset": "veryfast", "colorspace": "bt709", "color_range": "tv"}
ARC, ARC_RADIUS, CAMERA_HEIGHTS = math.radians(90), 2.7, (1.05, 1.55)
TARGET = (0.0, 0.0, 0.65)
FOCAL_LENGTH = 1.5  # in picture heights

BALL_RADIUS, BALL_REACH, BOUNCE_HEIGHT = 0.15, 0.8, 0.5
BALL_SPEED, CRATE_SPEED, LANTERN_SPEED = 0.08, 0.02, 0.07  # metres a frame
BOUNCE_FRAMES = 20
SOUND_RATE, THUD_PITCH, THUD_SECONDS = 48_000, 140, 0.08
LANTERN_RADIUS = 0.16
LANTERN_HIDDEN, LANTERN_LOWEST = 1.77, 1.0  # heights of its centre: just above every picture, and at rest

BALL = Paint("e63312", "ffd21a", swirl=0.08)
CRATE = Paint("0b7a75", "b8f2e6", tile=(0.08, 0.08, 0.08))
LANTERN = Paint("6a2fb5", "ffc2f0", swirl=0.08)
MARBLE = Paint("8a8f99", "f5f2ea", swirl=0.12)
JADE = Paint("1b7f5c", "d4f0a0", swirl=0.09)


def write_rig(
    out: tyro.conf.Positional[Path],
    *,
    frames: int = 12,
    cameras: int = 14,
    width: int = 320,
    height: int = 180,
    seed: int = 0,
    story: Story = "enter",
) -> None:
    """Write videos from an arc of cameras, with poses, sound and no points.

    Args:
        out: A new or empty folder.
        frames: The length of each video.
        cameras: How many cameras, two of which are held out.
        width: In pixels.
        height: In pixels.
        seed: Chooses the textures.
        story: What happens a third of the way in. enter: the lantern is lowered into view. leave: it is hoisted
            out, and the crate vanishes. light: the lamp is switched on. still: nothing, and nothing moves.
    """
    if min(frames, width, height) < 1:
        raise InputError(f"a rig needs a positive length and size, not {frames} frames of {width}×{height}")
    test = held_out(cameras)
    create_folder(out, "videos")
    lens = Lens("pinhole", width, height, FOCAL_LENGTH * height, FOCAL_LENGTH * height, width / 2, height / 2)
    rig = {}
    for index, angle in enumerate(np.linspace(-ARC / 2, ARC / 2, cameras)):
        centre = (ARC_RADIUS * math.sin(angle), -ARC_RADIUS * math.cos(angle), CAMERA_HEIGHTS[index % 2])
        rig[f"videos/cam{index:02d}.mp4"] = aimed(lens, centre, TARGET)
    still = furnished_room() + props()

    def film(file: str, camera: Camera) -> None:
        stage = lru_cache(1)(partial(TracedImage.blank(camera).with_shapes, still, seed))

        def picture(frame: int) -> UInt8[np.ndarray, "height width 3"]:
            lamp = 0.0 if story == "light" and frame <= frames // 3 else LAMP_LIGHT
            return stage(lamp).with_shapes(moving_shapes(frame, frames, story), seed, lamp).picture()

        write_video(out / file, lens, map(picture, range(frames)))

    in_parallel(film, rig, rig.values())
    describe_sample(out, rig, test)
    if story != "still" and frames > 1:
        wavfile.write(out / "audio.wav", SOUND_RATE, bounces(frames))


def props() -> list[np.ndarray]:
    return [
        box((-0.95, 0.4, 0), (-0.6, 0.75, 0.55), MARBLE),
        ball((-0.775, 0.575, 0.72), 0.17, JADE),
        rod((0.95, 0.6, 0.1), (0.95, 0.6, 0.4), 0.16, MARBLE),
    ]


def to_and_fro(travelled: float, reach: float) -> float:
    """The position between −reach and reach after setting out from −reach."""
    return reach - abs(travelled % (4 * reach) - 2 * reach)


def ball_centre(frame: int) -> Vector:
    phase = (frame / BOUNCE_FRAMES + 0.2) % 1
    return to_and_fro(BALL_SPEED * frame + 0.3, BALL_REACH), -0.4, BALL_RADIUS + 4 * BOUNCE_HEIGHT * phase * (1 - phase)


def bounces(frames: int) -> Int16[np.ndarray, "samples"]:
    """A thud that dies away after each time that the ball lands."""
    phase = (np.arange(frames * SOUND_RATE // FPS) * FPS / SOUND_RATE / BOUNCE_FRAMES + 0.2) % 1
    since = phase * BOUNCE_FRAMES / FPS
    return (2**14 * np.exp(-since / THUD_SECONDS) * np.sin(math.tau * THUD_PITCH * since)).astype(np.int16)


def moving_shapes(frame: int, frames: int, story: Story) -> list[np.ndarray]:
    """The ball, the crate, the lantern and its cord."""
    frame = 0 if story == "still" else frame
    crate, hoisted = -to_and_fro(CRATE_SPEED * frame, 0.4), LANTERN_SPEED * max(0, frame - frames // 3)
    lantern = {"enter": max(LANTERN_LOWEST, LANTERN_HIDDEN - hoisted), "leave": LANTERN_LOWEST + 2 * hoisted}
    height, floor = lantern.get(story, LANTERN_LOWEST), -HEIGHT if story == "leave" and hoisted else 0
    return [
        ball(ball_centre(frame), BALL_RADIUS, BALL),
        box((crate - 0.17, -0.05, floor), (crate + 0.17, 0.29, floor + 0.32), CRATE),
        ball((0.3, 0.1, height), LANTERN_RADIUS, LANTERN),
        rod((0.3, 0.1, height), (0.3, 0.1, height + HEIGHT), 0.012, WALNUT),
    ]


def write_video(path: Path, lens: Lens, pictures: Iterable[UInt8[np.ndarray, "height width 3"]]) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, X264_OPTIONS)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.width, stream.cctx.height = lens.width, lens.height
        stream.cctx.pix_fmt, stream.cctx.thread_count = PIXEL_FORMAT, 1
        for picture in pictures:
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame = frame.reformat(
                format=PIXEL_FORMAT, dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
