"""`constants` in the form that Triton lets a kernel read."""

import triton.language as tl

from splatcore.kernels import constants

TILE, PIXELS = tl.constexpr(constants.TILE), tl.constexpr(constants.TILE**2)
MAX_ALPHA, MIN_TRANSMITTANCE = tl.constexpr(constants.MAX_ALPHA), tl.constexpr(constants.MIN_TRANSMITTANCE)
U, V, NORMAL = tl.constexpr(constants.U), tl.constexpr(constants.V), tl.constexpr(constants.NORMAL)
OPACITY, COLOUR, DEPTH = tl.constexpr(constants.OPACITY), tl.constexpr(constants.COLOUR), tl.constexpr(constants.DEPTH)
REACH, REACH_SLACK = tl.constexpr(constants.REACH), tl.constexpr(constants.REACH_SLACK)
SCREEN_GRADIENT, COVERAGE = tl.constexpr(constants.SCREEN_GRADIENT), tl.constexpr(constants.COVERAGE)
SPLAT_COLUMNS = tl.constexpr(constants.SPLAT_COLUMNS)
