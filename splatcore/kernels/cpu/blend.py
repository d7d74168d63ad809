"""The rasterizer's last stage: front-to-back alpha blending, one tile of pixels per vector."""

from functools import cache
from typing import Any

import numpy as np
from numba import prange

from splatcore.kernels.constants import (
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
from splatcore.kernels.cpu.jit import inline, kernel
from splatcore.kernels.cpu.lanes import (
    LOOKAHEAD,
    PIXELS,
    bell,
    folded,
    full_row,
    full_tile,
    lane_bits,
    load_lanes,
    load_row,
    load_tile,
    minimum,
    prefetch,
    store_row,
    store_tile,
    sums,
    where,
)

RUN = 8  # neighbouring tiles that go to one worker, since they share splats
_ONES = np.ones(TILE, np.float32)


@inline
def _corner(image: np.ndarray, tile: int) -> Any:
    across = (image.shape[2] + TILE - 1) // TILE
    return tile % across * TILE, tile // across * TILE


@inline
def _rays(columns: np.ndarray, rows: np.ndarray, tile: int, tiles: int, period: int) -> Any:
    """x and z repeat after `period` lanes, so the compiler does whatever depends on them alone only once."""
    column, row = tile % len(columns) * 2 * PIXELS, tile * len(rows) // tiles * PIXELS
    return (
        load_lanes(columns, column, period),
        load_lanes(rows, row, PIXELS),
        load_lanes(columns, column + PIXELS, period),
    )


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
def _along(footprints: np.ndarray, s: int, at: int, x: Any, y: Any, z: Any) -> Any:
    return footprints[s, at + 1] * y + (footprints[s, at] * x + footprints[s, at + 2] * z)


@inline
def _respond(footprints: np.ndarray, s: int, x: Any, y: Any, z: Any, light: Any, planar: bool) -> Any:
    """Splat s's alpha on a tile, its whitened coordinates, and 1 / (NORMAL · ray)."""
    drawn = light > MIN_TRANSMITTANCE
    if planar:
        inverse = full_tile(1.0)
        u = inverse * (footprints[s, U] * x + footprints[s, U + 2])  # A pinhole's U has no y.
        v = footprints[s, V + 1] * y + (footprints[s, V] * x + footprints[s, V + 2])
    else:
        w = _along(footprints, s, NORMAL, x, y, z)
        drawn, inverse = drawn & (w > 1e-6), where(w > 1e-6, 1 / w, 0)
        u, v = _along(footprints, s, U, x, y, z) * inverse, _along(footprints, s, V, x, y, z) * inverse
    distance = v * v + u * u
    alpha = minimum(footprints[s, OPACITY] * bell(distance), MAX_ALPHA)
    return where(drawn & (distance <= footprints[s, REACH]), alpha, 0), u, v, inverse


@cache
def forward(planar: bool, period: int) -> Any:
    """Fills `rgb` and `geometry`, and shortens each list to the splats with a weight above `faint`."""

    @kernel
    def draw(
        footprints: np.ndarray,
        spans: np.ndarray,
        splats: np.ndarray,
        columns: np.ndarray,
        rows: np.ndarray,
        background: np.ndarray,
        faint: float,
        rgb: np.ndarray,
        geometry: np.ndarray,
        workers: int,
    ) -> None:
        tiles = len(spans)
        for worker in prange(workers):
            for run in range(np.int64(worker) * RUN, tiles, workers * RUN):
                for tile in range(run, min(run + RUN, tiles)):
                    x, y, z = _rays(columns, rows, tile, tiles, period)
                    left, top = _corner(rgb, tile)
                    light, kept = _inside(rgb, left, top), spans[tile, 0]
                    red = green = blue = depth = full_tile(0.0)
                    for pair in range(spans[tile, 0], spans[tile, 1]):
                        s = splats[np.uint64(pair)]
                        prefetch(footprints, _upcoming(splats, pair))
                        weight = _respond(footprints, s, x, y, z, light, planar)[0] * light
                        red += weight * footprints[s, COLOUR]
                        green += weight * footprints[s, COLOUR + 1]
                        blue += weight * footprints[s, COLOUR + 2]
                        depth += weight * footprints[s, DEPTH]
                        light -= weight
                        splats[np.uint64(kept)] = s
                        kept += lane_bits(weight > faint) != 0
                        if pair % 8 == 0 and not lane_bits(light > MIN_TRANSMITTANCE):
                            break
                    spans[tile, 1] = kept
                    _write(red + light * background[0], rgb, 0, left, top)
                    _write(green + light * background[1], rgb, 1, left, top)
                    _write(blue + light * background[2], rgb, 2, left, top)
                    _write(depth, geometry, 0, left, top)
                    _write(1 - light, geometry, 1, left, top)

    return draw


@cache
def backward(planar: bool, period: int, geometric: bool) -> Any:
    """Return the kernel that leaves the footprints' gradient and statistics in `scratch[0]`.

    It reads `d_geometry` only if it is `geometric`.
    """

    @kernel
    def differentiate(
        footprints: np.ndarray,
        spans: np.ndarray,
        splats: np.ndarray,
        columns: np.ndarray,
        rows: np.ndarray,
        rgb: np.ndarray,
        geometry: np.ndarray,
        d_rgb: np.ndarray,
        d_geometry: np.ndarray,
        scratch: np.ndarray,
    ) -> None:
        """Also front to back: `behind`, what this splat and later ones add to the loss, starts as the whole pixel."""
        tiles, workers, count = len(spans), len(scratch), len(footprints)
        for worker in prange(workers):
            mine = np.int64(worker) * count
            for row in range(mine, mine + count):
                store_row(full_row(0.0), scratch, row * SPLAT_COLUMNS)
            for run in range(np.int64(worker) * RUN, tiles, workers * RUN):
                for tile in range(run, min(run + RUN, tiles)):
                    if spans[tile, 0] == spans[tile, 1]:
                        continue
                    left, top = _corner(rgb, tile)
                    x, y, z = _rays(columns, rows, tile, tiles, period)
                    d_red, d_green = _read(d_rgb, 0, left, top), _read(d_rgb, 1, left, top)
                    d_blue, d_depth = _read(d_rgb, 2, left, top), _read(d_geometry, 0, left, top)
                    d_alpha = _read(d_geometry, 1, left, top)
                    behind = d_red * _read(rgb, 0, left, top) + d_green * _read(rgb, 1, left, top)
                    behind += d_blue * _read(rgb, 2, left, top)
                    if geometric:
                        behind += d_depth * _read(geometry, 0, left, top) + d_alpha * _read(geometry, 1, left, top)
                    light, zero = _inside(rgb, left, top), full_row(0.0)
                    for pair in range(spans[tile, 0], spans[tile, 1]):
                        s = splats[np.uint64(pair)]
                        prefetch(footprints, _upcoming(splats, pair))
                        prefetch(scratch, mine * SPLAT_COLUMNS + _upcoming(splats, pair))
                        alpha, u, v, inverse = _respond(footprints, s, x, y, z, light, planar)
                        weight, by_depth = alpha * light, zero
                        own = d_red * footprints[s, COLOUR] + d_green * footprints[s, COLOUR + 1]
                        own += d_blue * footprints[s, COLOUR + 2]
                        if geometric:
                            own += d_depth * footprints[s, DEPTH] + d_alpha
                            by_depth = folded(weight * d_depth, zero)
                        # Minus the gradient of log alpha.
                        g = where(alpha < MAX_ALPHA, (behind - light * own) * (alpha / (1 - alpha)), 0)
                        d_u, d_v = g * inverse * u, g * inverse * v
                        by_u, by_v = folded(d_u, x), folded(d_v, x)
                        u_y = w_x = w_y = w_z = zero
                        if not planar:
                            d_w = -g * inverse * (u * u + v * v)
                            by_w = folded(d_w, x)
                            u_y, w_y = folded(d_u * y, zero), folded(d_w * y, zero)
                            w_x, w_z = folded(by_w * x, zero), folded(by_w * z, zero)
                        total = sums(
                            by_u * x, u_y, by_u * z, by_v * x, d_v * y, by_v * z, w_x, w_y, w_z,
                            folded(g, zero) * (np.float32(-1) / footprints[s, OPACITY]),
                            weight * d_red, weight * d_green, weight * d_blue, by_depth,
                            abs(d_u) + abs(d_v), weight,
                        )  # fmt: skip
                        at = (mine + np.int64(s)) * SPLAT_COLUMNS
                        store_row(load_row(scratch, at) + total, scratch, at)
                        behind -= weight * own
                        light -= weight
        for splat in prange(count):
            first = np.int64(splat) * SPLAT_COLUMNS
            gradient = load_row(scratch, first)
            for other in range(1, workers):
                gradient = gradient + load_row(scratch, first + other * count * SPLAT_COLUMNS)
            store_row(gradient, scratch, first)

    return differentiate
