"""What a fit runs on, and the functions that a program has given it. Unlike the plan, none of this is stored."""

from dataclasses import dataclass

import torch

from packuv_ns.core.motion.flow import Estimator
from splatcore.kernels.backend import BackendName
from splatcore.train.step import Loss


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    rasterizer: BackendName | None = None
    """By default, the device's best."""
    loss: Loss | None = None
    """A term to add to every step's loss."""
    flow: Estimator | None = None
    """The optical flow, in place of the plan's."""
