"""A finished frame, and what `report.json` says of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from packuv_ns.core.plan import Plan
from packuv_ns.core.pyramid import Pyramid
from packuv_ns.core.video.texels import Texels

Cause = Literal["first", "flow peak", "drift", "disocclusion", "appearance"]


@dataclass(frozen=True)
class Fitted:
    index: int
    cause: Cause | None
    """Why it is a keyframe."""
    dynamic: int
    crowded_out: int
    """How many Gaussians Max-K removed."""
    psnr: float
    """On three of the training cameras."""
    texels: Texels


@dataclass(frozen=True, slots=True)
class FrameReport:
    index: int
    keyframe: bool
    cause: Cause | None
    seconds: float
    gaussians: int
    dynamic: int
    removed_by_max_k: int
    bytes: int
    psnr: float

    @staticmethod
    def of(frame: Fitted, seconds: float, size: int) -> FrameReport:
        counts = (len(frame.texels), frame.dynamic, frame.crowded_out, size)
        return FrameReport(
            frame.index, bool(frame.cause), frame.cause, round(seconds, 4), *counts, round(frame.psnr, 3)
        )


def summary(plan: Plan, pyramid: Pyramid, frames: Sequence[FrameReport]) -> dict[str, Any]:
    return {
        "plan": asdict(plan),
        "slots": sum(layer.width * layer.height for layer in pyramid.layers),
        "removed_by_max_k": sum(frame.removed_by_max_k for frame in frames),
        "frames": [asdict(frame) for frame in frames],
    }
