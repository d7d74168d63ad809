"""Solid textures with detail at every scale and no repeats, so that stereo and flow find one match."""

import math

import numpy as np

from dataparsers.samples.intersect import along, kernel, vector
from dataparsers.samples.shapes import Vector

GRAIN_SIZES = (0.31, 0.11, 0.04)  # metres
GRAIN_CONTRAST = 0.2
SWIRL_CONTRAST = 5.0
# Keeps flat faces off the borders between tiles, where rounding would pick either.
TILE_OFFSET = 0.37


@kernel
def lattice(x: int, y: int, z: int, seed: int) -> float:
    """A number from 0 to 1 for each lattice point."""
    bits = (x * 73856093 ^ y * 19349663 ^ z * 83492791 ^ seed * 40503) & 0x7FFFFFFF
    bits = (bits ^ bits >> 15) * 0x2C1B3C6D & 0x7FFFFFFF
    bits = (bits ^ bits >> 13) * 0x297A2D39 & 0x7FFFFFFF
    return bits / 0x7FFFFFFF


@kernel
def noise(point: Vector, size: float, seed: int) -> float:
    """Value noise from −½ to ½, turned so that its lattice does not line up with the walls."""
    x, y, z = along((0.0, 0.0, 0.0), point, 1 / (3 * size))
    x, y, z = 2 * x - y + 2 * z, 2 * x + 2 * y - z, 2 * y + 2 * z - x
    i, j, k = math.floor(x), math.floor(y), math.floor(z)
    total = -0.5
    for corner in range(8):
        a, b, c = corner & 1, corner >> 1 & 1, corner >> 2
        weight = (1 - abs(x - i - a)) * (1 - abs(y - j - b)) * (1 - abs(z - k - c))
        total += weight * lattice(i + a, j + b, k + c, seed)
    return total


@kernel
def albedo(shape: np.void, point: Vector, seed: int) -> Vector:
    """The colour at a point measured from the shape's centre, so the pattern moves with the shape."""
    tile = vector(shape["tile"])
    if tile[0]:
        # Courses are staggered at random, like planks or masonry.
        layer = math.floor(point[2] / tile[2] + TILE_OFFSET)
        row = math.floor(point[1] / tile[1] + lattice(0, 0, layer, seed))
        column = math.floor(point[0] / tile[0] + lattice(0, row, layer, seed + 1))
        mix = lattice(column, row, layer, seed + 2)
    else:
        swirl = noise(point, shape["swirl"], seed) + noise(point, shape["swirl"] / 3, seed + 1) / 2
        mix = min(1.0, max(0.0, 0.5 + SWIRL_CONTRAST * swirl))
    brightness = 1.0
    for size in GRAIN_SIZES:
        brightness += GRAIN_CONTRAST * noise(point, size, seed + 3)
    first = along((0.0, 0.0, 0.0), vector(shape["colours"][0]), brightness * (1 - mix))
    return along(first, vector(shape["colours"][1]), brightness * mix)
