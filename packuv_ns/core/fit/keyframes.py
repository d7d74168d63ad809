"""Which frames are keyframes: peaks of optical flow, and frames that are promoted.

The paper takes the highest peaks of a whole video, at least 30 frames apart. Here the highest is
taken from a window that opens 30 frames after the last peak, so neither memory nor the wait for
the first frame grows with the clip, and calm footage is split too.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from packuv_ns.core.fit.clip import Clip, Frame
from packuv_ns.core.fit.report import Cause, FittedFrame
from packuv_ns.core.motion.flow import dis_flow
from packuv_ns.core.motion.masks import comparable
from splatcore.errors import InputError

MIN_SPACING, MAX_SPACING = 30, 60  # frames between peaks
PEAK_PIXELS = 30_000

COOLDOWN = 5  # frames between promotions
DRIFT = 1.0  # dB lost since the frame after the last keyframe
RELIT = 6.0  # of 255: the median camera's change of mean colour since the last keyframe
UNMATCHED_SHARE, UNMATCHED_JUMP = 0.01, 3.0  # of the pictures, and times the recent share
MEMORY = 0.8  # of the recent share is kept from frame to frame


def next_peak(clip: Clip, last: int) -> int | None:
    """Return the frame with the most flow in the window after the keyframe `last`, or None if the clip ends first."""
    window, speeds = clip.after(last)[MIN_SPACING - 1 : MAX_SPACING], []
    if not window:
        return None
    photos = (clip.cameras[0](index).within(PEAK_PIXELS) for index in [window.start - window.step, *window])
    with suppress(InputError):  # The fit meets a bad frame in its own time, after storing those before it.
        for before, after in pairwise(photos):
            speeds.append(float(np.linalg.norm(dis_flow(*comparable(before, after)), axis=2).mean()))
    return window[int(np.argmax(speeds))] if speeds else None


@dataclass
class Peaks:
    """Says which frames are peaks of flow. It looks ahead only once a frame could be the next."""

    last: int
    next: int | None = None

    def is_peak(self, index: int, clip: Clip) -> bool:
        if self.next is None and index >= self.last + MIN_SPACING * clip.frames.step:
            self.next = next_peak(clip, self.last)
        return self.next is not None and index >= self.next


@dataclass
class Promotions:
    """Promotes a frame to a keyframe when the light changes, much is uncovered, or the PSNR has drifted down."""

    colours: list[list[float]]
    """Each camera's mean at the last keyframe. It is an empty list if the camera was absent."""
    cooldown: int = 0
    unmatched: float | None = None
    usual_psnr: float | None = None

    def cause(self, frame: Frame, previous: FittedFrame, peak: bool) -> Cause | None:
        """Say why this frame is a keyframe, if it is. Frames must be given in the order of fitting."""
        colours, self.cooldown = [motion.colour.tolist() for motion in frame.motions], max(self.cooldown - 1, 0)
        cause = self._promotion(frame, colours, previous)
        if any(motion.interrupted for motion in frame.motions):
            self.usual_psnr = None  # Other cameras are scored from now on.
        if peak:
            cause, self.unmatched = "flow peak", None  # It may have been fitted straight from a distant frame.
        elif cause is None or self.cooldown:
            return None
        else:
            self.cooldown = COOLDOWN
        self.colours, self.usual_psnr = colours, None
        return cause

    def _promotion(self, frame: Frame, colours: list[list[float]], previous: FittedFrame) -> Cause | None:
        unmatched = float(np.mean([motion.unmatched for motion in frame.motions]))
        usual = unmatched if self.unmatched is None else self.unmatched
        self.unmatched = MEMORY * usual + (1 - MEMORY) * unmatched
        if self.usual_psnr is None and previous.cause is None:  # A keyframe scores more than can be kept up.
            self.usual_psnr = previous.psnr
        changes = [
            np.abs(np.subtract(now, then)).max()
            for now, then in zip(colours, self.colours, strict=True)
            if now and then
        ]
        if changes and np.median(changes) > RELIT:
            return "appearance"
        if unmatched > max(UNMATCHED_SHARE, UNMATCHED_JUMP * usual):
            return "disocclusion"
        return "drift" if self.usual_psnr is not None and previous.psnr < self.usual_psnr - DRIFT else None
