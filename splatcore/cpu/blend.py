"""The rasterizer's last stage: front-to-back alpha blending, one tile of pixels per vector."""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import prange

from splatcore.constants import (
    COLOUR,
    DEPTH,
    MAX_ALPHA,
    MIN_TRANSMITTANCE,
    NORMAL,
    OPACITY,
    REACH,
    SPLAT_COLUMNS,
    TILE,
    U,
    V,
)
from splatcore.cpu.jit import inline, kernel
from splatcore.cpu.lanes import (
    LOOKAHEAD,
    PIXELS,
    any_lane,
    exp2,
    full_row,
    full_tile,
    load_row,
    load_tile,
    minimum,
    prefetch,
    store_row,
    store_tile,
    sums,
    where,
)

HALF_LOG2_E = math.log2(math.e) / 2
RUN = 8  # neighbouring tiles that go to one worker, since they share splats
_ONES = np.ones(TILE, np.float32)


@inline
def _corner(image: np.ndarray, tile: int) -> Any:
    across = (image.shape[2] + TILE - 1) // TILE
    return tile % across * TILE, tile // across * TILE


@inline
def _rays(columns: np.ndarray, rows: np.ndarray, tile: int, tiles: int) -> Any:
    column, row = tile % len(columns) * 2 * PIXELS, tile * len(rows) // tiles * 2 * PIXELS
    level = load_tile(rows, row, TILE, TILE, TILE)
    x = level * load_tile(columns, column, TILE, TILE, TILE)
    z = level * load_tile(columns, column + PIXELS, TILE, TILE, TILE)
    return x, load_tile(rows, row + PIXELS, TILE, TILE, TILE), z


@inline
def _read(image: np.ndarray, plane: int, left: int, top: int) -> Any:
    planes, height, width = image.shape
    rows = height - top if plane < planes else 0
    return load_tile(image, (plane * height + top) * width + left, width, width - left, rows)


@inline
def _write(lanes: Any, image: np.ndarray, plane: int, left: int, top: int) -> None:
    _, height, width = image.shape
    store_tile(lanes, image, (plane * height + top) * width + left, width, width - left, height - top)


@inline
def _inside(image: np.ndarray, left: int, top: int) -> Any:
    """1 on a tile's pixels that lie in the image, 0 on those that overhang it."""
    return load_tile(_ONES, 0, 0, image.shape[2] - left, image.shape[1] - top)


@inline
def _upcoming(splats: np.ndarray, pair: int) -> Any:
    return np.int64(splats[np.uint64(min(pair + LOOKAHEAD, len(splats) - 1))]) * SPLAT_COLUMNS


@inline
def _respond(footprints: np.ndarray, s: int, x: Any, y: Any, z: Any, light: Any, planar: bool) -> Any:
    """Splat s's alpha on a tile, its whitened coordinates, and 1 / (NORMAL · ray)."""
    drawn = light > MIN_TRANSMITTANCE
    if planar:
        inverse = full_tile(1.0)
        u = footprints[s, U] * x + (footprints[s, U + 1] * y + footprints[s, U + 2])
        v = footprints[s, V] * x + (footprints[s, V + 1] * y + footprints[s, V + 2])
    else:
        w = footprints[s, NORMAL] * x + footprints[s, NORMAL + 1] * y + footprints[s, NORMAL + 2] * z
        drawn = drawn & (w > 1e-6)
        inverse = 1 / where(w > 1e-6, w, 1e-6)
        u = (footprints[s, U] * x + footprints[s, U + 1] * y + footprints[s, U + 2] * z) * inverse
        v = (footprints[s, V] * x + footprints[s, V + 1] * y + footprints[s, V + 2] * z) * inverse
    distance = u * u + v * v
    alpha = minimum(footprints[s, OPACITY] * exp2(distance * -HALF_LOG2_E), MAX_ALPHA)
    return where(drawn & (distance <= footprints[s, REACH]), alpha, 0), u, v, inverse


@cache
def forward(planar: bool) -> Any:
    """Fills `rgb` and `geometry`."""

    @kernel
    def draw(
        footprints: np.ndarray,
        starts: np.ndarray,
        splats: np.ndarray,
        columns: np.ndarray,
        rows: np.ndarray,
        background: np.ndarray,
        rgb: np.ndarray,
        geometry: np.ndarray,
        workers: int,
    ) -> None:
        tiles = len(starts) - 1
        for worker in prange(workers):
            for run in range(np.int64(worker) * RUN, tiles, workers * RUN):
                for tile in range(run, min(run + RUN, tiles)):
                    x, y, z = _rays(columns, rows, tile, tiles)
                    left, top = _corner(rgb, tile)
                    light = _inside(rgb, left, top)
                    red = green = blue = depth = full_tile(0.0)
                    for pair in range(starts[tile], starts[tile + 1]):
                        s = splats[np.uint64(pair)]
                        prefetch(footprints, _upcoming(splats, pair))
                        weight = _respond(footprints, s, x, y, z, light, planar)[0] * light
                        red += weight * footprints[s, COLOUR]
                        green += weight * footprints[s, COLOUR + 1]
                        blue += weight * footprints[s, COLOUR + 2]
                        depth += weight * footprints[s, DEPTH]
                        light -= weight
                        if pair % 8 == 0 and not any_lane(light > MIN_TRANSMITTANCE):
                            break
                    _write(red + light * background[0], rgb, 0, left, top)
                    _write(green + light * background[1], rgb, 1, left, top)
                    _write(blue + light * background[2], rgb, 2, left, top)
                    _write(depth, geometry, 0, left, top)
                    _write(1 - light, geometry, 1, left, top)

    return draw


@cache
def backward(planar: bool) -> Any:
    """Leaves the footprints' gradient, with PULL and COVERAGE, in `scratch[0]`."""

    @kernel
    def differentiate(
        footprints: np.ndarray,
        starts: np.ndarray,
        splats: np.ndarray,
        columns: np.ndarray,
        rows: np.ndarray,
        rgb: np.ndarray,
        geometry: np.ndarray,
        d_rgb: np.ndarray,
        d_geometry: np.ndarray,
        scratch: np.ndarray,
    ) -> None:
        """Also front to back: `behind`, what later splats add to the loss, starts as the whole pixel."""
        tiles, workers, count = len(starts) - 1, len(scratch), len(footprints)
        for worker in prange(workers):
            mine = np.int64(worker) * count
            for row in range(mine, mine + count):
                store_row(full_row(0.0), scratch, row * SPLAT_COLUMNS)
            for run in range(np.int64(worker) * RUN, tiles, workers * RUN):
                for tile in range(run, min(run + RUN, tiles)):
                    if starts[tile] == starts[tile + 1]:
                        continue
                    left, top = _corner(rgb, tile)
                    x, y, z = _rays(columns, rows, tile, tiles)
                    d_red, d_green = _read(d_rgb, 0, left, top), _read(d_rgb, 1, left, top)
                    d_blue, d_depth = _read(d_rgb, 2, left, top), _read(d_geometry, 0, left, top)
                    d_alpha = _read(d_geometry, 1, left, top)
                    behind = d_red * _read(rgb, 0, left, top) + d_green * _read(rgb, 1, left, top)
                    behind += d_blue * _read(rgb, 2, left, top) + d_depth * _read(geometry, 0, left, top)
                    behind += d_alpha * _read(geometry, 1, left, top)
                    light, zero = _inside(rgb, left, top), full_tile(0.0)
                    for pair in range(starts[tile], starts[tile + 1]):
                        s = splats[np.uint64(pair)]
                        prefetch(footprints, _upcoming(splats, pair))
                        prefetch(scratch, mine * SPLAT_COLUMNS + _upcoming(splats, pair))
                        alpha, u, v, inverse = _respond(footprints, s, x, y, z, light, planar)
                        weight = alpha * light
                        own = d_alpha + d_red * footprints[s, COLOUR] + d_green * footprints[s, COLOUR + 1]
                        own = own + d_blue * footprints[s, COLOUR + 2] + d_depth * footprints[s, DEPTH]
                        behind -= weight * own
                        # The gradient of log alpha.
                        g = where(alpha < MAX_ALPHA, weight * own - behind * alpha / (1 - alpha), 0)
                        d_u, d_v = -g * inverse * u, -g * inverse * v
                        if planar:
                            u_z, v_z, w_x, w_y, w_z = d_u, d_v, zero, zero, zero
                        else:
                            d_w = -(d_u * u + d_v * v)
                            u_z, v_z, w_x, w_y, w_z = d_u * z, d_v * z, d_w * x, d_w * y, d_w * z
                        total = sums(
                            d_u * x, d_u * y, u_z, d_v * x, d_v * y, v_z, w_x, w_y, w_z,
                            g * (np.float32(1) / footprints[s, OPACITY]),
                            weight * d_red, weight * d_green, weight * d_blue, weight * d_depth,
                            abs(d_u) + abs(d_v), weight,
                        )  # fmt: skip
                        at = (mine + np.int64(s)) * SPLAT_COLUMNS
                        store_row(load_row(scratch, at) + total, scratch, at)
                        light -= weight
                        if pair % 8 == 0 and not any_lane(light > MIN_TRANSMITTANCE):
                            break
        for splat in prange(count):
            first = np.int64(splat) * SPLAT_COLUMNS
            gradient = load_row(scratch, first)
            for other in range(1, workers):
                gradient = gradient + load_row(scratch, first + other * count * SPLAT_COLUMNS)
            store_row(gradient, scratch, first)

    return differentiate
