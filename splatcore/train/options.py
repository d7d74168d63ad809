"""The options of training that both methods have. Their docstrings become `--help`."""

import math
from dataclasses import dataclass, fields
from typing import Literal, Self

from splatcore.errors import InputError

Effort = Literal["draft", "standard", "paper"]
FEWEST = 2_000  # Gaussians


@dataclass(frozen=True)
class Demand:
    """What an effort asks of a scene, whatever its size."""

    steps: int
    """For a typical scene."""
    density: float
    """Gaussians for each pixel of detail."""
    pixels: int
    """The size of picture in which detail is counted."""


@dataclass
class Coefficients:
    """A group of numbers that a command's options inherit, and that a plan holds as one value."""

    @classmethod
    def of(cls, options: object) -> Self:
        """Copy this group out of the options, and refuse a value that is out of range."""
        values = {field.name: getattr(options, field.name) for field in fields(cls)}
        for name, value in values.items():
            if not (0 <= value <= 1 if name == "ssim_weight" else 0 <= value < math.inf):
                limits = "from 0 to 1" if name == "ssim_weight" else "0 or more"
                raise InputError(f"--{name.replace('_', '-')} must be {limits}, not {value}.")
        return cls(**values)


@dataclass
class PhotometricWeights(Coefficients):
    ssim_weight: float = 0.2
    """λ in the photometric loss, (1 − λ) · L1 + λ · (1 − SSIM)."""


@dataclass
class RateScales(Coefficients):
    position_lr_scale: float = 1.0
    """Multiplies the learning rate of positions, throughout its schedule."""
    scale_lr_scale: float = 1.0
    """Multiplies the learning rate of scales."""
    rotation_lr_scale: float = 1.0
    """Multiplies the learning rate of rotations."""
    opacity_lr_scale: float = 1.0
    """Multiplies the learning rate of opacities."""
    colour_lr_scale: float = 1.0
    """Multiplies the learning rate of colours."""
    exposure_lr_scale: float = 1.0
    """Multiplies the learning rate of each camera's colour gain and offset. 0 leaves exposure unfitted."""


def require_steps(option: str, steps: int | None, default: int) -> int:
    """Return the number of steps that an option gave, or else the default."""
    if steps is not None and steps < 1:
        raise InputError(f"{option} must be at least 1, not {steps}.")
    return steps or default


def require_gaussians(most: int | None) -> int | None:
    if most is not None and most < FEWEST:
        raise InputError(f"--max-gaussians must be at least {FEWEST}, not {most}.")
    return most
