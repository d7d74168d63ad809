"""Blending on a GPU: one warp for each tile, taking a batch of splats × the tile's pixels at a time."""

import triton
import triton.language as tl

from splatcore.kernels.gpu.layout import (
    COLOUR,
    COVERAGE,
    DEPTH,
    MAX_ALPHA,
    MIN_TRANSMITTANCE,
    NORMAL,
    OPACITY,
    PIXELS,
    REACH,
    SCREEN_GRADIENT,
    SPLAT_COLUMNS,
    TILE,
    U,
    V,
)  # fmt: skip

BATCH = tl.constexpr(8)  # splats


@triton.jit
def _pixels(columns: tl.tensor, rows: tl.tensor, width: int, height: int, separable: tl.constexpr) -> tl.tensor:
    """This tile's rays, each pixel's place in a plane, and whether it lies in the image."""
    across, lane = tl.cdiv(width, TILE), tl.arange(0, PIXELS)[None, :]
    column, row = tl.program_id(0) % across, tl.program_id(0) // across
    columns = columns + (column if separable else tl.program_id(0)) * 2 * PIXELS + lane
    rows = rows + (row if separable else tl.program_id(0)) * PIXELS + lane
    i, j = column * TILE + lane % TILE, row * TILE + lane // TILE
    x, y, z = tl.load(columns), tl.load(rows), tl.load(columns + PIXELS)
    return x, y, z, j * width + i, (i < width) & (j < height)


@triton.jit
def _batch(splats: tl.tensor, pair: int, end: int) -> tl.tensor:
    """Where the next splats' rows begin. Past the list's end, the last one is repeated and marked dead."""
    wanted = pair + tl.arange(0, BATCH)[:, None]
    return tl.load(splats + tl.minimum(wanted, end - 1)).to(tl.int64) * SPLAT_COLUMNS, wanted < end


@triton.jit
def _dot(vector: tl.tensor, x: tl.tensor, y: tl.tensor, z: tl.tensor) -> tl.tensor:
    return tl.load(vector) * x + tl.load(vector + 1) * y + tl.load(vector + 2) * z


@triton.jit
def _respond(
    footprint: tl.tensor,
    live: tl.tensor,
    x: tl.tensor,
    y: tl.tensor,
    z: tl.tensor,
    light: tl.tensor,
    planar: tl.constexpr,
) -> tl.tensor:
    """Each splat's alpha and blending weight, its whitened coordinates, and 1 / (NORMAL · ray)."""
    u, v, inverse = _dot(footprint + U, x, y, z), _dot(footprint + V, x, y, z), 1.0
    if not planar:
        w = _dot(footprint + NORMAL, x, y, z)
        live, inverse = live & (w > 1e-6), 1 / tl.maximum(w, 1e-6)
        u, v = u * inverse, v * inverse
    distance = u * u + v * v
    alpha = tl.minimum(tl.load(footprint + OPACITY) * tl.exp(-0.5 * distance), MAX_ALPHA)
    alpha = tl.where(live & (distance <= tl.load(footprint + REACH)), alpha, 0.0)
    arriving = light * tl.cumprod(1 - alpha, 0) / (1 - alpha)
    alpha = tl.where(arriving > MIN_TRANSMITTANCE, alpha, 0.0)
    return alpha, alpha * arriving, u, v, inverse


@triton.jit
def _over_splats(values: tl.tensor) -> tl.tensor:
    return tl.sum(values, 0, keep_dims=True)


@triton.jit(do_not_specialize=["width", "height"])
def forward(
    footprints: tl.tensor, starts: tl.tensor, splats: tl.tensor, columns: tl.tensor, rows: tl.tensor,
    rgb: tl.tensor, geometry: tl.tensor, back_red: float, back_green: float, back_blue: float,
    width: int, height: int, planar: tl.constexpr, separable: tl.constexpr,
) -> None:  # fmt: skip
    x, y, z, pixel, inside = _pixels(columns, rows, width, height, separable)
    pair, end = tl.load(starts + tl.program_id(0)), tl.load(starts + tl.program_id(0) + 1)
    light = inside.to(tl.float32)
    red, green, blue, depth = light * 0, light * 0, light * 0, light * 0
    while (pair < end) & (tl.max(light) > MIN_TRANSMITTANCE):
        row, live = _batch(splats, pair, end)
        footprint = footprints + row
        weight = _respond(footprint, live, x, y, z, light, planar)[1]
        red += _over_splats(weight * tl.load(footprint + COLOUR))
        green += _over_splats(weight * tl.load(footprint + COLOUR + 1))
        blue += _over_splats(weight * tl.load(footprint + COLOUR + 2))
        depth += _over_splats(weight * tl.load(footprint + DEPTH))
        light -= _over_splats(weight)
        pair += BATCH
    plane = width * height
    tl.store(rgb + pixel, red + light * back_red, inside)
    tl.store(rgb + plane + pixel, green + light * back_green, inside)
    tl.store(rgb + 2 * plane + pixel, blue + light * back_blue, inside)
    tl.store(geometry + pixel, depth, inside)
    tl.store(geometry + plane + pixel, 1 - light, inside)


@triton.jit
def _add(address: tl.tensor, values: tl.tensor, used: tl.tensor) -> None:
    tl.atomic_add(address, tl.sum(values, 1, keep_dims=True), used, sem="relaxed")


@triton.jit
def _add_along_rays(
    address: tl.tensor, values: tl.tensor, x: tl.tensor, y: tl.tensor, z: tl.tensor, used: tl.tensor
) -> None:
    _add(address, values * x, used)
    _add(address + 1, values * y, used)
    _add(address + 2, values * z, used)


@triton.jit(do_not_specialize=["width", "height"])
def backward(
    footprints: tl.tensor, starts: tl.tensor, splats: tl.tensor, columns: tl.tensor, rows: tl.tensor,
    rgb: tl.tensor, geometry: tl.tensor, d_rgb: tl.tensor, d_geometry: tl.tensor, gradients: tl.tensor,
    width: int, height: int, planar: tl.constexpr, separable: tl.constexpr,
) -> None:  # fmt: skip
    """Add each splat's gradient and statistics to `gradients`. It runs front to back, and `d_geometry` may be None."""
    x, y, z, pixel, inside = _pixels(columns, rows, width, height, separable)
    pair, end = tl.load(starts + tl.program_id(0)), tl.load(starts + tl.program_id(0) + 1)
    second, third = pixel + width * height, pixel + 2 * width * height
    d_red, d_green = tl.load(d_rgb + pixel, inside, 0.0), tl.load(d_rgb + second, inside, 0.0)
    d_blue = tl.load(d_rgb + third, inside, 0.0)
    behind = d_red * tl.load(rgb + pixel, inside, 0.0) + d_green * tl.load(rgb + second, inside, 0.0)
    behind += d_blue * tl.load(rgb + third, inside, 0.0)
    if d_geometry is not None:
        d_depth, d_alpha = tl.load(d_geometry + pixel, inside, 0.0), tl.load(d_geometry + second, inside, 0.0)
        behind += d_depth * tl.load(geometry + pixel, inside, 0.0) + d_alpha * tl.load(geometry + second, inside, 0.0)
    light = inside.to(tl.float32)
    while (pair < end) & (tl.max(light) > MIN_TRANSMITTANCE):
        row, live = _batch(splats, pair, end)
        footprint, gradient = footprints + row, gradients + row
        alpha, weight, u, v, inverse = _respond(footprint, live, x, y, z, light, planar)
        own = _dot(footprint + COLOUR, d_red, d_green, d_blue)
        if d_geometry is not None:
            own += d_alpha + d_depth * tl.load(footprint + DEPTH)
            _add(gradient + DEPTH, weight * d_depth, live)
        own *= weight
        # The gradient of log alpha.
        g = tl.where(alpha < MAX_ALPHA, own - (behind - tl.cumsum(own, 0)) * alpha / (1 - alpha), 0.0)
        d_u, d_v = -g * inverse * u, -g * inverse * v
        _add_along_rays(gradient + U, d_u, x, y, z, live)
        _add_along_rays(gradient + V, d_v, x, y, z, live)
        if not planar:
            _add_along_rays(gradient + NORMAL, -(d_u * u + d_v * v), x, y, z, live)
        _add(gradient + OPACITY, g * (1 / tl.load(footprint + OPACITY)), live)
        _add_along_rays(gradient + COLOUR, weight, d_red, d_green, d_blue, live)
        _add(gradient + SCREEN_GRADIENT, tl.abs(d_u) + tl.abs(d_v), live)
        _add(gradient + COVERAGE, weight, live)
        behind -= _over_splats(own)
        light -= _over_splats(weight)
        pair += BATCH
