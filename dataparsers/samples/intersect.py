"""Where rays meet shapes. Vectors are tuples, which Numba keeps in registers."""

import math

import numpy as np
from numba import njit

from dataparsers.samples.shapes import Vector

kernel = njit(cache=True, nogil=True, error_model="numpy")
TINY = 1e-12


@kernel
def vector(values: np.ndarray) -> Vector:
    return values[0], values[1], values[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def along(start: Vector, direction: Vector, distance: float) -> Vector:
    return start[0] + direction[0] * distance, start[1] + direction[1] * distance, start[2] + direction[2] * distance


@kernel
def unit(a: Vector) -> Vector:
    return along((0.0, 0.0, 0.0), a, 1 / math.sqrt(dot(a, a)))


@kernel
def hit_sphere(origin: Vector, ray: Vector, radius: float) -> float:
    """The multiple of `ray` at which its line enters a sphere about zero; infinity if it misses."""
    a, b = dot(ray, ray) + TINY, dot(origin, ray)
    discriminant = b * b - a * (dot(origin, origin) - radius * radius)
    return (-b - math.sqrt(discriminant)) / a if discriminant > 0 else math.inf


@kernel
def hit_rod(origin: Vector, ray: Vector, extent: Vector, radius: float) -> float:
    # Seen along its axis a cylinder is a circle, which the sphere's formula covers.
    length = dot(extent, extent) + TINY
    start, slope = dot(origin, extent) / length, dot(ray, extent) / length
    distance = hit_sphere(along(origin, extent, -start), along(ray, extent, -slope), radius)
    if distance == math.inf:
        return distance
    height = start + slope * distance
    return distance if abs(height) <= 1 else hit_sphere(along(origin, extent, -math.copysign(1, height)), ray, radius)


@kernel
def hit_box(origin: Vector, inverse_ray: Vector, extent: Vector) -> float:
    enter, leave = -math.inf, math.inf
    for axis in range(3):
        middle, half = -origin[axis] * inverse_ray[axis], abs(extent[axis] * inverse_ray[axis])
        enter, leave = max(enter, middle - half), min(leave, middle + half)
    return enter if enter <= leave else math.inf


@kernel
def first_hit(shapes: np.ndarray, origin: Vector, ray: Vector, limit: float) -> tuple[int, float]:
    """The nearest shape that a unit ray enters within `limit`, or −1, and the distance to it."""
    nearest = -1
    inverse_ray = (1 / (ray[0] + TINY), 1 / (ray[1] + TINY), 1 / (ray[2] + TINY))
    for index in range(len(shapes)):
        shape = shapes[index]
        local = along(origin, vector(shape["centre"]), -1.0)
        if dot(local, local) - dot(local, ray) ** 2 > shape["bound"] ** 2:
            continue
        extent, radius = vector(shape["extent"]), shape["radius"]
        distance = hit_rod(local, ray, extent, radius) if radius else hit_box(local, inverse_ray, extent)
        if 0 < distance < limit:
            nearest, limit = index, distance
    return nearest, limit


@kernel
def surface_normal(point: Vector, extent: Vector, radius: float) -> Vector:
    """At a point of a shape's surface, measured from its centre."""
    if radius:
        height = dot(point, extent) / (dot(extent, extent) + TINY)
        return unit(along(point, extent, -min(1.0, max(-1.0, height))))
    x, y, z = abs(point[0] / extent[0]), abs(point[1] / extent[1]), abs(point[2] / extent[2])
    face = max(x, y, z)
    return unit((point[0] * (x == face), point[1] * (y == face), point[2] * (z == face)))
