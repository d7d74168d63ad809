"""Which frames are keyframes: peaks of optical flow, and frames that are promoted.

The paper takes the highest peaks of a whole video, at least 30 frames apart. Here the highest is
taken from a window that opens 30 frames after the last peak, so neither memory nor the wait for
the first frame grows with the clip, and calm footage is split too.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from packuv_ns.core.clip import Frame
from packuv_ns.core.flow import dis_flow
from packuv_ns.core.motion import mean_colour
from packuv_ns.core.report import Cause, FrameReport
from splatcore.errors import InputError
from splatcore.photo import Photo

MIN_SPACING, MAX_SPACING = 30, 60  # frames between peaks
SCOUT_PIXELS = 30_000

COOLDOWN = 5  # frames between promotions
DRIFT = 1.0  # dB lost since the frame after the last keyframe
RELIT = 6.0  # of 255: the median camera's change of mean colour since the last keyframe
UNMATCHED_SHARE, UNMATCHED_JUMP = 0.01, 3.0  # of the pictures, and times the recent share
MEMORY = 0.8  # of the recent share is kept from frame to frame


def next_peak(camera: Callable[[int], Photo], last: int, stop: int) -> int:
    """The keyframe after `last`, or `stop` if the clip ends too soon."""
    window, speeds = range(last + MIN_SPACING, min(last + MAX_SPACING + 1, stop)), []
    if not window:
        return stop
    pictures = (camera(index).within(SCOUT_PIXELS).pixels for index in range(window.start - 1, window.stop))
    with suppress(InputError):  # The fit meets a bad frame in its own time, after storing those before it.
        for before, after in pairwise(pictures):
            speeds.append(float(np.linalg.norm(dis_flow(before, after), axis=2).mean()))
    return window[int(np.argmax(speeds))] if speeds else stop


class Keyframes:
    """Decides frame by frame, in order."""

    def __init__(self, camera: Callable[[int], Photo], frames: range, first: Sequence[Photo]) -> None:
        self._camera, self._stop = camera, frames.stop
        self._last_peak, self._promoted = frames.start, frames.start - COOLDOWN
        self._peak: int | None = None
        self._colours = np.array([mean_colour(photo) for photo in first])  # at the last keyframe
        self._unmatched: float | None = None
        self._usual_psnr: float | None = None

    def cause(self, frame: Frame, previous: FrameReport) -> Cause | None:
        """Why this frame is a keyframe, if it is."""
        colours = np.array([motion.colour for motion in frame.motions])
        cause = self._promotion(frame, colours, previous)
        if self._peak is None and frame.index >= self._last_peak + MIN_SPACING:
            self._peak = next_peak(self._camera, self._last_peak, self._stop)
        if frame.index == self._peak:
            cause, self._last_peak, self._peak = "flow peak", frame.index, None
        elif cause is None or frame.index < self._promoted + COOLDOWN:
            return None
        else:
            self._promoted = frame.index
        self._colours, self._usual_psnr = colours, None
        return cause

    def _promotion(self, frame: Frame, colours: np.ndarray, previous: FrameReport) -> Cause | None:
        unmatched = float(np.mean([motion.unmatched for motion in frame.motions]))
        usual = unmatched if self._unmatched is None else self._unmatched
        self._unmatched = MEMORY * usual + (1 - MEMORY) * unmatched
        if self._usual_psnr is None and not previous.keyframe:  # A keyframe scores more than can be kept up.
            self._usual_psnr = previous.psnr
        if np.median(np.abs(colours - self._colours).max(1)) > RELIT:
            return "appearance"
        if unmatched > max(UNMATCHED_SHARE, UNMATCHED_JUMP * usual):
            return "disocclusion"
        return "drift" if self._usual_psnr is not None and previous.psnr < self._usual_psnr - DRIFT else None
