"""FrameLog by frame, in the terminal and in the event log."""

import statistics
import time
from collections.abc import Sequence
from datetime import timedelta

from nerfstudio.utils import writer
from nerfstudio.utils.rich_utils import CONSOLE

from packuv_ns.core.fit.report import FrameReport
from packuv_ns.core.plan import VideoPlan

LINE_INTERVAL = 2.0  # seconds; frames that come faster than this do not all get a line
RECENT = 60  # frames that the estimate is taken from
FIRST_FRAME_LINES = 5
LOGGED = {"psnr": "PSNR", "gaussians": "Gaussians", "dynamic": "Dynamic", "bytes": "Bytes", "seconds": "Seconds"}


class FrameLog:
    def __init__(self, plan: VideoPlan, frames: int, reports: Sequence[FrameReport]) -> None:
        self._plan, self._frames, self._reports, self._logged = plan, frames, reports, len(reports)
        self._started = self._printed = time.perf_counter()
        self._taken = 0  # steps, by this process

    def update(self, step: int) -> None:
        steps, self._taken = self._plan.first_frame_steps, self._taken + 1
        if not self._reports and 0 < step < steps and step % max(steps // FIRST_FRAME_LINES, 1) == 0:
            # Later frames are taken to cost as much a step, until one has been timed.
            left = steps - step + (self._frames - 1) * self._plan.frame_steps
            self._say(
                f"First frame: step {step:,} of {steps:,}", left * (time.perf_counter() - self._started) / self._taken
            )
        for report in self._reports[self._logged :]:
            for field, name in LOGGED.items():
                writer.put_scalar(f"Frame/{name}", getattr(report, field), report.index)
            self._logged += 1
            if report.keyframe or self._logged == self._frames or time.perf_counter() > self._printed + LINE_INTERVAL:
                self._say_frame(report)

    def _say_frame(self, report: FrameReport) -> None:
        recent = [frame.seconds for frame in self._reports[max(1, self._logged - RECENT) : self._logged]]
        pace = statistics.mean(recent or [report.seconds * self._plan.frame_steps / self._plan.first_frame_steps])
        kind = f", keyframe: {report.cause}" if report.keyframe else ""
        self._say(
            f"Frame {report.index} ({self._logged} of {self._frames}{kind}): {report.psnr:.1f} dB, "
            f"{report.dynamic:,} of {report.gaussians:,} dynamic, {report.bytes / 1e6:.2f} MB, {report.seconds:.1f} s",
            pace * (self._frames - self._logged),
        )

    def _say(self, text: str, seconds_left: float) -> None:
        self._printed = time.perf_counter()
        CONSOLE.print(f"{text}; about {timedelta(seconds=round(seconds_left))} left", highlight=False, soft_wrap=True)
