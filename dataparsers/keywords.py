"""The keywords that `packuv_ns.fit` and `padgs_ns.fit` share. Each is the `ns-train` option of the same name."""

from pathlib import Path
from typing import Literal, TypedDict

from dataparsers.capture import HoldOut
from splatcore.kernels.choice import Rasterizer
from splatcore.train.options import Effort


class SharedOptions(TypedDict, total=False):
    effort: Effort
    seed: int
    rasterizer: Rasterizer
    device_type: Literal["cpu", "cuda"]
    layout: str | None
    hold_out: HoldOut
    mattes: str | Path | None
    check_pictures: bool
    downscale_factor: float
    ssim_weight: float
    scale_weight: float
    opacity_weight: float
    position_lr_scale: float
    scale_lr_scale: float
    rotation_lr_scale: float
    opacity_lr_scale: float
    colour_lr_scale: float
    exposure_lr_scale: float
