"""What `report.json` says of a frame."""

from dataclasses import dataclass
from typing import Literal

Cause = Literal["first", "flow peak", "drift", "disocclusion", "appearance"]


@dataclass(frozen=True)
class FrameReport:
    index: int
    keyframe: bool
    cause: Cause | None
    """Why it is a keyframe."""
    seconds: float
    gaussians: int
    dynamic: int
    bytes: int
    psnr: float
    """On three of the training cameras."""
