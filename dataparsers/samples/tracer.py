"""The ray tracer of the samples: matte surfaces, one lamp with shadows, several rays a pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from jaxtyping import Bool, Float, UInt8

from dataparsers.samples.intersect import along, dot, first_hit, kernel, surface_normal, unit, vector
from dataparsers.samples.shapes import Vector
from dataparsers.samples.texture import albedo
from splatcore.cameras.camera import Camera
from splatcore.render.picture import to_bytes

SUBPIXELS = 2  # along each side of a pixel
LAMP = (-0.9, -1.1, 2.2)
LAMP_LIGHT, AMBIENT_LIGHT, SKY_LIGHT = 0.36, 0.74, 0.08
SHADOW_OFFSET = 1e-4  # metres; keeps a surface from shading itself


@dataclass(frozen=True, eq=False)
class TracedImage:
    """What each of a camera's rays has met so far."""

    origin: Vector
    rays: Float[np.ndarray, "rows columns 3"]
    distances: Float[np.ndarray, "rows columns"]
    colours: Float[np.ndarray, "rows columns 3"]

    @staticmethod
    def blank(camera: Camera) -> TracedImage:
        lens = camera.lens.resized(camera.lens.width * SUBPIXELS, camera.lens.height * SUBPIXELS)
        rays = lens.rays(lens.pixel_centres()).numpy() @ camera.rotation
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        x, y, z = camera.centre.tolist()
        return TracedImage((x, y, z), rays, np.full(rays.shape[:2], np.inf), np.zeros(rays.shape, np.float32))

    def with_shapes(self, shapes: Sequence[np.ndarray], seed: int, lamp: float = LAMP_LIGHT) -> TracedImage:
        """Add a layer of shapes. Shadows stay within a layer, so what stands still is traced only once."""
        result = replace(self, distances=self.distances.copy(), colours=self.colours.copy())
        trace(np.stack(shapes), seed, lamp, self.origin, self.rays, result.distances, result.colours)
        return result

    def covered(self) -> Bool[np.ndarray, "height width"]:
        """The pixels in which at least half the rays met something."""
        rows, columns = self.distances.shape
        hits = np.isfinite(self.distances).reshape(rows // SUBPIXELS, SUBPIXELS, columns // SUBPIXELS, SUBPIXELS)
        return np.asarray(hits.mean((1, 3)) >= 0.5)

    def picture(self) -> UInt8[np.ndarray, "height width 3"]:
        mean = cv2.resize(self.colours, None, fx=1 / SUBPIXELS, fy=1 / SUBPIXELS, interpolation=cv2.INTER_AREA)
        return to_bytes(torch.from_numpy(mean))


@kernel
def trace(
    shapes: np.ndarray,
    seed: int,
    lamp: float,
    origin: Vector,
    rays: Float[np.ndarray, "rows columns 3"],
    distances: Float[np.ndarray, "rows columns"],
    colours: Float[np.ndarray, "rows columns 3"],
) -> None:
    for row in range(rays.shape[0]):
        for column in range(rays.shape[1]):
            ray = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
            index, distance = first_hit(shapes, origin, ray, distances[row, column])
            if index < 0:
                continue
            shape, point = shapes[index], along(origin, ray, distance)
            local = along(point, vector(shape["centre"]), -1.0)
            light = light_at(shapes, lamp, point, surface_normal(local, vector(shape["extent"]), shape["radius"]))
            colour = albedo(shape, local, 4 * (seed * len(shapes) + index))
            distances[row, column] = distance
            for channel in range(3):
                colours[row, column, channel] = colour[channel] * light


@kernel
def light_at(shapes: np.ndarray, lamp: float, point: Vector, normal: Vector) -> float:
    to_lamp = along(LAMP, point, -1.0)
    direction, reach = unit(to_lamp), math.sqrt(dot(to_lamp, to_lamp))
    facing = dot(normal, direction)
    lit = facing > 0 and first_hit(shapes, along(point, normal, SHADOW_OFFSET), direction, reach)[0] < 0
    return AMBIENT_LIGHT + SKY_LIGHT * normal[2] + lamp * facing * lit
