"""A site's `scene.json`, as `web/src/manifest.ts` reads it. Positions are in the capture's world."""

import math

import numpy as np
from jaxtyping import Float
from msgspec import Struct

from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens

VERSION = 1
Vector = list[float]


class Viewpoint(Struct):
    position: Vector
    target: Vector
    fov: float
    """Degrees across the picture's shorter side."""

    def camera(self, up: Float[np.ndarray, "3"], width: int, height: int) -> Camera:
        """Return the level camera that the player shows."""
        forward = np.subtract(self.target, self.position)
        right = np.cross(forward, up)
        if np.linalg.norm(right) < 1e-6 * np.linalg.norm(forward):
            right = np.cross(forward, np.eye(3)[np.abs(up).argmin()])
        rotation = np.array([axis / np.linalg.norm(axis) for axis in (right, np.cross(forward, right), forward)])
        focal = min(width, height) / 2 / math.tan(math.radians(self.fov) / 2)
        return Camera(
            Lens("pinhole", width, height, focal, focal, width / 2, height / 2), rotation, -rotation @ self.position
        )


class Clip(Struct, omit_defaults=True):
    header: str
    """The JSON of a scene file's header, as the records' checksums cover it."""
    frames: int
    largest: int
    """The most bytes that a record can have."""
    sound: str | None = None
    growing: bool = False
    """Whether a fit is still adding frames."""


class Place(Struct):
    name: str
    position: Vector
    neighbours: list[int]
    """The places that can be seen from here, nearest first."""


class Plan(Struct):
    """A square picture from above, with ahead at its top."""

    picture: str
    centre: Vector
    side: float


class Tour(Struct):
    splats: str
    origin: Vector
    """Where the origin of that file lies."""
    places: list[Place]
    height: float
    """How far the floor lies below a place."""
    plan: Plan


class Manifest(Struct, omit_defaults=True):
    version: int
    title: str
    poster: str
    axes: list[Vector]
    """Rows: right, ahead and up."""
    distance: float
    """How far the cameras were from what they saw. The player takes it for three metres."""
    near: float
    start: Viewpoint
    clip: Clip | None = None
    tour: Tour | None = None
