"""Distortion-aware opacity modulation (DAOM): ô = o · (1 − τΩ)."""

from torch import Tensor

TAU = 0.9


def modulate(opacity: Tensor, omega: Tensor, tau: Tensor) -> Tensor:
    return opacity * (1 - tau * omega)
