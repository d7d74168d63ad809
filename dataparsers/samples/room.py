"""Panoramas of a room, with thin rods where equirectangular pictures are hardest: the poles and the seam."""

import math
from pathlib import Path

import numpy as np
import tyro
from jaxtyping import Float
from PIL import Image

from dataparsers.samples.furniture import CLOUDS, HEIGHT, WALNUT, furnished_room
from dataparsers.samples.output import aimed, create_folder, describe_sample, held_out
from dataparsers.samples.shapes import Paint, rod
from dataparsers.samples.tracer import TracedImage
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Points
from splatcore.errors import InputError
from splatcore.process.threads import in_parallel

LOOP_RADIUS, EYE_HEIGHT, BOB = 0.6, 1.35, 0.15
MAX_TURN = 0.3  # radians; small enough that the ladder crosses every seam
POINT_COUNT, POINT_NOISE = 2400, 0.005  # the noise is in metres
ROD_RADIUS, SPOKE_LENGTH, DIAMETERS = 0.016, 1.0, 5

BRASS = Paint("8a5a12", "e0ae45", swirl=0.1)
CORAL = Paint("d9382c", "ffb199", swirl=0.1)
TEAL = Paint("0d5257", "3aa6a0", swirl=0.1)


def write_room(
    out: tyro.conf.Positional[Path], *, views: int = 14, width: int = 512, seed: int = 0, roof: bool = True
) -> None:
    """Write panoramas from a loop through a room, with poses and sparse points.

    Args:
        out: A new or empty folder.
        views: How many panoramas, two of which are held out.
        width: In pixels; even. The height is half of it.
        seed: Chooses the textures, the headings and the points.
        roof: Without it there is a sky, which has no points.
    """
    if width < 2 or width % 2 or seed < 0:
        raise InputError(f"a room needs an even width and a seed of 0 or more, not {width} and {seed}")
    test = held_out(views)
    create_folder(out, "images")
    random = np.random.default_rng(seed)
    lens = Lens.panorama(width, width // 2)
    loop = {}
    for index, turn in enumerate(random.uniform(-MAX_TURN, MAX_TURN, views)):
        angle = math.tau * index / views
        x, y, z = LOOP_RADIUS * math.cos(angle), LOOP_RADIUS * math.sin(angle), EYE_HEIGHT + BOB * math.sin(3 * angle)
        loop[f"images/pano{index:02d}.png"] = aimed(lens, (x, y, z), (x + math.sin(turn), y + math.cos(turn), z))
    shapes = room_shapes(roof)
    streams = dict(zip(loop, random.spawn(views), strict=True))

    def photograph(file: str, camera: Camera) -> Float[np.ndarray, "n 6"]:
        traced = TracedImage.blank(camera).with_shapes(shapes, seed)
        Image.fromarray(traced.picture()).save(out / file)
        return surface_points(traced, math.ceil(POINT_COUNT / (views - len(test))), streams[file])

    clouds = in_parallel(photograph, loop, loop.values())
    rows = np.concatenate([cloud for index, cloud in enumerate(clouds) if index not in test])
    describe_sample(out, loop, test, Points(rows[:, :3], rows[:, 3:]))


def room_shapes(roof: bool = True) -> list[np.ndarray]:
    return furnished_room(roof) + wheel(2.5, BRASS) + wheel(0.3, CORAL) + ladder()


def wheel(height: float, paint: Paint) -> list[np.ndarray]:
    """Level spokes that reach past the loop, so every panorama has them around a pole."""
    angles = np.arange(DIAMETERS) * math.pi / DIAMETERS
    ends = zip(SPOKE_LENGTH * np.cos(angles), SPOKE_LENGTH * np.sin(angles), strict=True)
    axle = rod((0, 0, height), (0, 0, HEIGHT if height > EYE_HEIGHT else 0), 2 * ROD_RADIUS, WALNUT)
    return [axle, *(rod((-x, -y, height), (x, y, height), ROD_RADIUS, paint) for x, y in ends)]


def ladder() -> list[np.ndarray]:
    """Wall bars behind the cameras."""
    x, y = 1.5, -2.0
    rails = [rod((side, y, 0), (side, y, 2.1), 2 * ROD_RADIUS, WALNUT) for side in (-x, x)]
    return rails + [rod((-x, y, z), (x, y, z), ROD_RADIUS, TEAL) for z in (0.4, 0.8, 1.2, 1.6, 2.0)]


def surface_points(traced: TracedImage, count: int, random: np.random.Generator) -> Float[np.ndarray, "n 6"]:
    """Positions and colours, spread evenly over the view sphere and a little off, as triangulation leaves them."""
    rows, columns = traced.distances.shape
    chosen = (
        (np.arccos(random.uniform(-1, 1, count)) / math.pi * (rows - 1)).round().astype(int),
        random.integers(columns, size=count),
    )
    positions = traced.origin + traced.rays[chosen] * traced.distances[chosen][:, None]
    return np.hstack([random.normal(positions, POINT_NOISE), traced.colours[chosen]])[positions[:, 2] < CLOUDS / 2]
