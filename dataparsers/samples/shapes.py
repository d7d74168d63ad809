"""The shapes that the tracer knows, as rows of a table. Lengths are in metres, and z is up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Vector = tuple[float, float, float]

SHAPE = np.dtype(
    [
        ("centre", float, 3),
        ("extent", float, 3),  # a box's half sides, or from a rod's centre to one end
        ("radius", float),  # zero for a box
        ("bound", float),  # the radius of a sphere that holds the shape
        ("colours", float, (2, 3)),
        ("tile", float, 3),
        ("swirl", float),
    ],
    align=True,
)
UNTILED = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Paint:
    """Two colours as hex digits, mixed at random for each `tile`, or else in swirls of about `swirl` metres."""

    first: str
    second: str
    tile: Vector = UNTILED
    swirl: float = 0.2


def shape(centre: ArrayLike, extent: ArrayLike, radius: float, paint: Paint) -> np.ndarray:
    colours = np.array([list(bytes.fromhex(colour)) for colour in (paint.first, paint.second)]) / 255
    bound = np.linalg.norm(np.asarray(extent)) + radius
    return np.array((centre, extent, radius, bound, colours, paint.tile, paint.swirl), SHAPE)


def box(low: Vector, high: Vector, paint: Paint) -> np.ndarray:
    """An axis-aligned box between two corners."""
    return rod(low, high, 0, paint)


def rod(start: Vector, end: Vector, radius: float, paint: Paint) -> np.ndarray:
    """A cylinder with round ends."""
    return shape(np.add(start, end) / 2, np.subtract(end, start) / 2, radius, paint)


def ball(centre: Vector, radius: float, paint: Paint) -> np.ndarray:
    return rod(centre, centre, radius, paint)
