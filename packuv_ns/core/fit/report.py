"""A finished frame, and what `report.json` says of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from packuv_ns.core.format.texels import Texels
from packuv_ns.core.plan import VideoPlan
from packuv_ns.core.uv.pyramid import Pyramid

Cause = Literal["first", "flow peak", "drift", "disocclusion", "appearance", "recovery"]
POOR = 20.0  # dB, on the training cameras


@dataclass(frozen=True)
class FittedFrame:
    index: int
    cause: Cause | None
    """Why it is a keyframe."""
    dynamic: int
    removed_by_max_k: int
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
    def of(frame: FittedFrame, seconds: float, size: int) -> FrameReport:
        counts = (len(frame.texels), frame.dynamic, frame.removed_by_max_k, size)
        return FrameReport(
            frame.index, bool(frame.cause), frame.cause, round(seconds, 4), *counts, round(frame.psnr, 3)
        )


def report_of(plan: VideoPlan, pyramid: Pyramid, frames: Sequence[FrameReport]) -> dict[str, Any]:
    return {
        "plan": asdict(plan),
        "slots": pyramid.capacity,
        "removed_by_max_k": sum(frame.removed_by_max_k for frame in frames),
        "frames": [asdict(frame) for frame in frames],
    }


def poor_frames(frames: Sequence[FrameReport]) -> str | None:
    """Return a warning if the scene fails to show even the training pictures of any frame."""
    if not (poor := [frame for frame in frames if frame.psnr < POOR]):
        return None
    worst = min(poor, key=lambda frame: frame.psnr)
    return (
        f"Warning: {len(poor)} of {len(frames)} frames fit their own pictures badly; frame {worst.index} has "
        f"{worst.psnr:.1f} dB. Check the poses and the sync with packuv inspect, or give the fit more steps."
    )
