"""The closed room that both samples are set in."""

import numpy as np

from dataparsers.samples.shapes import Paint, ball, box, rod

HALF_WIDTH, HALF_DEPTH, HEIGHT = 3.0, 2.0, 2.8
FRONT = -3.2  # the wall behind the rig's cameras
WALL = 0.1
CLOUDS, SKY = 400.0, 4000.0  # how high and how wide

OAK = Paint("a8703f", "e3b87f", tile=(0.7, 0.14, 1))
WALNUT = Paint("5a3722", "8d5c38", swirl=0.1)
BRICK = Paint("b5573c", "eaa67c", tile=(0.34, 0.34, 0.13))
SAGE = Paint("6f9a8d", "cfe0cb", tile=(0.22, 0.22, 0.45))
CREAM = Paint("b9a27a", "e6d9bd", tile=(0.45, 0.45, 0.22))
PLASTER = Paint("e6d5bc", "fffaf0", tile=(0.3, 0.9, 1))
LEAVES = Paint("235c35", "7fb650", swirl=0.07)
CLAY = Paint("b85a35", "e8a070", swirl=0.08)
BOOKS = Paint("1f4068", "f2c572", tile=(0.06, 0.5, 0.5))
SEA = Paint("16537e", "a8e0e8", swirl=0.25)
SUNSET = Paint("8c2f5c", "ffcb69", swirl=0.2)
HEAVEN = Paint("4f8fdc", "ffffff", swirl=150)
RUG = Paint("23446b", "7fa8c4", tile=(0.13, 0.13, 1))


def furnished_room(roof: bool = True) -> list[np.ndarray]:
    x, y, z = HALF_WIDTH, HALF_DEPTH, HEIGHT
    return [
        box((-x, FRONT, -WALL), (x, y, 0), OAK),
        box((-x, FRONT, z), (x, y, z + WALL), PLASTER) if roof else box((-SKY, -SKY, CLOUDS), (SKY, SKY, SKY), HEAVEN),
        box((-x, y, -WALL), (x, y + WALL, z + WALL), BRICK),
        box((-x, FRONT - WALL, -WALL), (x, FRONT, z + WALL), CREAM),
        box((-x - WALL, FRONT - WALL, -WALL), (-x, y + WALL, z + WALL), SAGE),
        box((x, FRONT - WALL, -WALL), (x + WALL, y + WALL, z + WALL), CREAM),
        box((-1.2, -0.8, -0.01), (1.2, 0.8, 0.01), RUG),
        box((-1.7, y - 0.04, 0.8), (-0.6, y, 1.55), SEA),
        box((x - 0.04, -0.3, 0.7), (x, 1.1, 1.6), SUNSET),
        box((-x, -0.6, 0.8), (-x + 0.04, 0.7, 1.6), SUNSET),
        box((0.3, y - 0.45, 0), (1.8, y, 0.6), WALNUT),
        box((0.45, y - 0.3, 0.6), (1.25, y - 0.05, 0.88), BOOKS),
        ball((1.55, y - 0.22, 0.75), 0.15, SEA),
        *potted_tree(-2.2, 1.3),
        *potted_tree(2.4, 1.4),
    ]


def potted_tree(x: float, y: float) -> list[np.ndarray]:
    return [
        box((x - 0.18, y - 0.18, 0), (x + 0.18, y + 0.18, 0.36), CLAY),
        rod((x, y, 0.3), (x, y, 0.9), 0.03, WALNUT),
        ball((x, y, 1.1), 0.34, LEAVES),
    ]
