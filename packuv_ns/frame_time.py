"""How a camera path and the environment name a frame, since nerfstudio's commands have no option for one."""

import os
import re

from splatcore.errors import InputError

FRAME_VARIABLE = "PACKUV_FRAME"
SNAP = 1e-3  # frames. nerfstudio's times are in single precision, so one that means a frame may miss it by this.


def held_time(frame: float) -> float:
    """A time that names a moment of the capture by its frame number, whatever the clip's length."""
    return -1.0 - frame


def frame_at(time: float, frames: range) -> float:
    """Time runs from 0 to 1 over the frames. A spline may overshoot that, but not as far as a `held_time`."""
    frame = -1 - time if time <= -1 else frames[0] + min(max(0, time), 1) * (frames[-1] - frames[0])
    return round(frame) if abs(frame - round(frame)) < max(SNAP, 2e-7 * frame) else frame


def chosen_frame(frames: range) -> float:
    """Return the moment for exports and for cameras with no time: the one that PACKUV_FRAME names, or the first."""
    text = os.environ.get(FRAME_VARIABLE, "").strip() or str(frames[0])
    if not re.fullmatch(r"\d{1,15}(\.\d*)?", text) or not frames[0] <= float(text) <= frames[-1]:
        raise InputError(f"{FRAME_VARIABLE} must be a frame from {frames[0]} to {frames[-1]}, not {text!r}.")
    return float(text)
