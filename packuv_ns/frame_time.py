"""How a camera path and the environment name a frame, since nerfstudio's commands have no option for one."""

import os
import re

from splatcore.errors import InputError

FRAME_VARIABLE = "PACKUV_FRAME"


def held_time(frame: int) -> float:
    """A time that names one of the capture's frames, whatever the clip's length."""
    return -1.0 - frame


def frame_at(time: float, frames: range) -> int:
    """Time runs from 0 to 1 over the frames. A spline may overshoot that, but not as far as a `held_time`."""
    return round(-1 - time) if time <= -1 else frames[round(min(max(0, time), 1) * (len(frames) - 1))]


def chosen_frame(frames: range) -> int:
    """Return the frame for exports and for cameras with no time: the one that PACKUV_FRAME names, or the first."""
    text = os.environ.get(FRAME_VARIABLE, "").strip() or str(frames[0])
    if not re.fullmatch(r"\d{1,18}", text) or int(text) not in frames:
        raise InputError(f"{FRAME_VARIABLE} must be a fitted frame, from {frames[0]} to {frames[-1]}, not {text!r}.")
    return int(text)
