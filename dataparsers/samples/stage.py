"""A few cameras around a dancer on a black or green stage, where the pictures leave much of the geometry open."""

import math
from pathlib import Path
from typing import Literal

import numpy as np
import tyro
from jaxtyping import UInt8

from dataparsers.samples.output import aimed, create_folder, describe_sample
from dataparsers.samples.rig import BALL, CAMERA_HEIGHTS, FOCAL_LENGTH, write_video
from dataparsers.samples.shapes import Paint, Vector, ball, rod
from dataparsers.samples.tracer import TracedImage
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.errors import InputError
from splatcore.process.threads import in_parallel

BACKDROPS = {"black": (0.0, 0.0, 0.0), "green": (0.08, 0.66, 0.22)}
FALL_OFF = 0.2  # of the backdrop's light, for each radian that a ray points down
RING_RADIUS, TARGET = 3.6, (0.0, 0.0, 0.95)
MIN_CAMERAS = 3
BEAT = 0.2  # radians a frame

SHIRT = Paint("d9382c", "ffe3c4", swirl=0.07)
TROUSERS = Paint("14182b", "39426b", swirl=0.06)
SKIN = Paint("b5744a", "e8b48c", swirl=0.05)


def write_stage(
    out: tyro.conf.Positional[Path],
    *,
    frames: int = 12,
    cameras: int = 6,
    width: int = 320,
    height: int = 240,
    seed: int = 0,
    backdrop: Literal["black", "green"] = "green",
) -> None:
    """Write videos from a ring of cameras, with poses, and with no points and no mattes.

    Args:
        out: A new or empty folder.
        frames: The length of each video.
        cameras: How many training cameras. Two more stand halfway between them, and are held out.
        width: In pixels.
        height: In pixels.
        seed: Chooses the textures.
        backdrop: What lies behind the dancer.
    """
    if min(frames, width, height) < 1 or cameras < MIN_CAMERAS:
        raise InputError(f"a stage needs a positive length and size, and at least {MIN_CAMERAS} cameras")
    create_folder(out, "videos")
    lens = Lens("pinhole", width, height, FOCAL_LENGTH * height, FOCAL_LENGTH * height, width / 2, height / 2)
    ring = {}
    for index, place in enumerate([*range(cameras), 0.5, cameras // 2 + 0.5]):
        angle = 0.3 + math.tau * place / cameras
        centre = (RING_RADIUS * math.sin(angle), -RING_RADIUS * math.cos(angle), CAMERA_HEIGHTS[index % 2])
        ring[f"videos/cam{index:02d}.mp4"] = aimed(lens, centre, TARGET)

    def film(file: str, camera: Camera) -> None:
        blank = TracedImage.blank(camera)
        blank.colours[:] = (1 + FALL_OFF * blank.rays[..., 2:]) * BACKDROPS[backdrop]

        def picture(frame: int) -> UInt8[np.ndarray, "height width 3"]:
            return blank.with_shapes(dancer(frame), seed).picture()

        write_video(out / file, lens, map(picture, range(frames)))

    in_parallel(film, ring, ring.values())
    describe_sample(out, ring, (cameras, cameras + 1))


def dancer(frame: int) -> list[np.ndarray]:
    """A figure in dark trousers that sways and swings its arms, with a ball in one hand."""
    swing = math.sin(BEAT * frame)
    sway = 0.06 * swing
    shapes = [rod((sway, 0, 1.0), (1.5 * sway, 0, 1.35), 0.17, SHIRT), ball((1.7 * sway, 0, 1.66), 0.12, SKIN)]
    for side in (-1, 1):
        elbow: Vector = (sway + 0.45 * side, 0.1 * side * swing, 1.3)
        hand: Vector = (sway + 0.6 * side, -0.25 + 0.1 * side, 1.3 + 0.25 * side * swing)
        shapes += [
            rod((sway + 0.09 * side, 0, 0.88), (0.24 * side, 0.1 * side, 0.1), 0.09, TROUSERS),
            rod((1.5 * sway + 0.17 * side, 0, 1.42), elbow, 0.06, SHIRT),
            rod(elbow, hand, 0.05, SKIN),
        ]
    return [*shapes, ball(hand, 0.11, BALL)]
