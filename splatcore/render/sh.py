"""View-dependent colour: real spherical harmonics up to degree 3, in the order and signs of 3DGS files."""

import math

from torch import Tensor

from splatcore.kernels.columns import Columns, dot

SH_0 = 0.5 / math.sqrt(math.pi)


def harmonics(direction: Columns, terms: int) -> list[Tensor]:
    """The harmonics after the constant one, in units of SH_0."""
    x, y, z = direction
    basis = [-(3**0.5) * y, 3**0.5 * z, -(3**0.5) * x]
    if terms > 4:
        zz, cos2, sin2 = z * z, x * x - y * y, 2 * x * y
        a, b = 15**0.5 / 2, -(15**0.5) * z
        basis += [a * sin2, b * y, 5**0.5 / 2 * (3 * zz - 1), b * x, a * cos2]
    if terms > 9:
        cos3, sin3 = x * cos2 - y * sin2, x * sin2 + y * cos2
        a, b, c = -((35 / 8) ** 0.5), 105**0.5 / 2 * z, -((21 / 8) ** 0.5) * (5 * zz - 1)
        basis += [a * sin3, b * sin2, c * y, 7**0.5 / 2 * z * (5 * zz - 3), c * x, b * cos2, a * cos3]
    return basis


def colour(coefficients: Columns, direction: Columns) -> Columns:
    """RGB = max(0, ½ + Σ coefficient · harmonic), seen along the unit `direction`."""
    terms = len(coefficients) // 3
    channels = list(coefficients[:3])
    if terms > 1:
        basis = harmonics(direction, terms)
        channels = [base + dot(basis, coefficients[3 + c :: 3]) for c, base in enumerate(channels)]
    return [(0.5 + SH_0 * channel).clamp(min=0) for channel in channels]
