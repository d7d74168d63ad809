"""Low-precision optimization (LPO): the renderer only ever sees values that the file can hold.

A position is three 16-bit codes, for θ, φ and log(1 + ρ / core) about the scene's origin.
Every other column is an 8-bit code, with value = low + code · step. Gradients are taken at the
decoded values and applied to float32 masters, which is the straight-through estimator.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.cameras.upright import upright_axes
from splatcore.kernels.backend import upload
from splatcore.kernels.columns import Columns, atan2, dot, map_rows, normalize
from splatcore.render.gaussians import LOG_SCALES, LOGIT, MEANS, QUATS, SH, Gaussians, row_width
from splatcore.render.sh import SH_0

POSITION_CODES = 2**16
BYTE_MAX = 255

# Ranges hold for the whole file, so they leave room for content that arrives later.
CORE, MIN_REACH = 0.1, 100.0  # scene distances
RADII = 3  # An imported scene is taken to be seen from so many times its radius.
SCALE_RANGE = (3e-5, 3.0)  # scene distances
LOGIT_RANGE = (-6.0, 7.0)
COLOUR_RANGE = (-0.15, 1.35)  # RGB
UNIT_RANGE = (-128 / 127, 1.0)  # Code 128 is zero. For quaternions and view-dependent colour.


@dataclass(frozen=True)
class Quantizer:
    """The ranges that map a file's codes to Gaussians, and back."""

    origin: list[float]
    axes: list[list[float]]
    """Rows: the directions of θ = 90°, θ = 0 and φ = 0."""
    core: float
    reach: float
    """The greatest ρ."""
    low: list[float]
    step: list[float]
    """One for each column after the position."""

    @staticmethod
    def around(cameras: Sequence[Camera], points: Float[Tensor, "n 3"], distance: float, sh_degree: int) -> Quantizer:
        """Return ranges for a scene. The origin is among the cameras, where an angle's step is about as fine in every
        picture.
        """
        origin = np.mean([camera.centre for camera in cameras], 0)
        furthest = float(np.quantile(np.linalg.norm(points.cpu().numpy() - origin, axis=1), 0.999))
        ranges = np.tile(UNIT_RANGE, (row_width(sh_degree), 1))
        ranges[LOG_SCALES] = np.log(np.multiply(SCALE_RANGE, distance))
        ranges[LOGIT] = LOGIT_RANGE
        ranges[SH : SH + 3] = np.subtract(COLOUR_RANGE, 0.5) / SH_0
        low, high = ranges[MEANS.stop :].T
        reach = max(MIN_REACH * distance, 2 * furthest)
        axes = upright_axes(cameras).tolist()
        return Quantizer(
            origin.tolist(), axes, CORE * distance, reach, low.tolist(), ((high - low) / BYTE_MAX).tolist()
        )

    @property
    def distance(self) -> float:
        """How far the cameras were. An imported scene, told by its short reach, has its radius for a core."""
        fitted = self.reach >= 0.99 * MIN_REACH * self.core / CORE
        return self.core / CORE if fitted else RADII * self.core

    @property
    def _radial_step(self) -> float:
        return math.log1p(self.reach / self.core) / (POSITION_CODES - 1)

    def position_steps(self, means: Float[Tensor, "n 3"]) -> Float[Tensor, "n 3"]:
        """The most that one code of θ, of φ and of ρ moves each point."""
        radius = (means - upload(self.origin, means)).norm(dim=1, keepdim=True) + self.core
        return radius * upload([math.tau / POSITION_CODES, math.pi / POSITION_CODES, self._radial_step], means)

    @cached_property
    def _placement(self) -> list[float]:
        return [*self.origin, *np.ravel(self.axes), self.core, self._radial_step]

    def _uniforms(self, rows: Tensor) -> list[float]:
        """Rows may lack the higher harmonics."""
        others = rows.shape[1] - MEANS.stop
        return [*self._placement, *self.low[:others], *self.step[:others]]

    def encode(self, masters: Float[Tensor, "n columns"]) -> Float[Tensor, "n columns"]:
        """Return the values' codes: whole numbers, held as floats."""
        return self.confine(masters)[1]

    def confine(
        self, masters: Float[Tensor, "n columns"]
    ) -> tuple[Float[Tensor, "n columns"], Float[Tensor, "n columns"]]:
        """Return the master values clamped to the ranges, where gradients can still move their codes, and those
        codes.
        """
        confined, codes = map_rows(_encode, masters, uniforms=self._uniforms(masters))
        return confined, codes

    def decode(self, codes: Float[Tensor, "n columns"]) -> Gaussians:
        return Gaussians(map_rows(_decode, codes, uniforms=self._uniforms(codes))[0])


def _named(uniforms: Columns) -> tuple[Columns, list[Columns], Tensor, Tensor, Columns, Columns]:
    ranges = uniforms[14:]
    half = len(ranges) // 2
    return (
        uniforms[:3],
        [uniforms[3:6], uniforms[6:9], uniforms[9:12]],
        uniforms[12],
        uniforms[13],
        ranges[:half],
        ranges[half:],
    )


def _encode(row: Columns, uniforms: Columns) -> list[Columns]:
    origin, axes, core, radial_step, lows, steps = _named(uniforms)
    offset = [mean - centre for mean, centre in zip(row[MEANS], origin, strict=True)]
    x, y, z = (dot(axis, offset) for axis in axes)
    theta, phi = atan2(x, y), atan2((x * x + y * y).sqrt(), z)
    radial = (1 + dot(offset, offset).sqrt() / core).log() / radial_step
    position = [(theta + math.pi) * (POSITION_CODES / math.tau), phi * (POSITION_CODES / math.pi), radial + 0.5]
    codes = [value.floor().clamp(0, POSITION_CODES - 1) for value in position]

    others = [*row[LOG_SCALES], *normalize(row[QUATS])[0], *row[LOGIT:]]
    confined = list(row[MEANS])
    for value, low, step in zip(others, lows, steps, strict=True):
        confined.append(torch.minimum(torch.maximum(value, low), low + BYTE_MAX * step))
        codes.append(((confined[-1] - low) / step + 0.5).floor())
    return [confined, codes]


def _decode(codes: Columns, uniforms: Columns) -> list[Columns]:
    origin, axes, core, radial_step, lows, steps = _named(uniforms)
    theta = (codes[0] + (0.5 - POSITION_CODES / 2)) * (math.tau / POSITION_CODES)
    phi = (codes[1] + 0.5) * (math.pi / POSITION_CODES)
    rho = core * ((codes[2] * radial_step).exp() - 1)
    local = [rho * phi.sin() * theta.sin(), rho * phi.sin() * theta.cos(), rho * phi.cos()]
    means = [centre + dot([axis[i] for axis in axes], local) for i, centre in enumerate(origin)]
    return [[*means, *(low + code * step for code, low, step in zip(codes[3:], lows, steps, strict=True))]]
