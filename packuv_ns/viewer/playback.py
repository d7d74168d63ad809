"""The frame slider, and playing."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

from viser import GuiEvent, Icon, ViserServer

from packuv_ns.viewer.frame_source import FrameSource
from splatcore.ns.compat.viser_server import set_marks
from splatcore.viewer.board import Board

SPEEDS = {"⅛×": 0.125, "¼×": 0.25, "½×": 0.5, "1×": 1.0, "2×": 2.0, "4×": 4.0}
MAX_MARKS = 60
PARTS = 20  # of a frame, on the slider
SMOOTH = 20  # pictures a second. Slower frames than this get times between them.


class Playback:
    """The controls that choose the frame.

    Playing keeps to the clock, and skips frames that there is no time to draw.
    """

    def __init__(self, server: ViserServer, board: Board, source: FrameSource, changed: Callable[[], object]) -> None:
        self._server, self._source, self._changed = server, source, changed
        self._playing: threading.Event | None = None
        gui, frames = server.gui, source.frames
        self._follow = gui.add_checkbox("Follow the fit", source.live, visible=source.live, order=-4)
        hint = "Dots mark keyframes."
        self._slider = gui.add_slider(
            "Frame", frames[0], max(frames[-1], frames[0] + frames.step), frames.step, frames[0], hint=hint, order=-3
        )
        self._between = gui.add_slider(
            "Between",
            0.0,
            1 - 1 / PARTS,
            1 / PARTS,
            0.0,
            marks=((0, "0"), (0.5, "½")),
            hint="Of the way to the next.",
            order=-2.5,
        )
        self._speed = gui.add_dropdown("Speed", tuple(SPEEDS), "1×", order=-2)
        self._play = gui.add_button("Play", icon=Icon.PLAYER_PLAY_FILLED, order=-1)
        self._pause = gui.add_button("Pause", icon=Icon.PLAYER_PAUSE_FILLED, visible=False, order=-1)
        self._play.on_click(lambda _: self.play())
        self._pause.on_click(lambda _: self.pause())
        self._slider.on_update(self._moved)
        self._between.on_update(self._moved)
        self._follow.on_update(self._followed)
        board.watch(lambda: len(source.reports), self._mark)
        board.watch(lambda: self.following and self.frame, self._keep_up)

    @property
    def following(self) -> bool:
        source = self._source
        return source.live and source.ready != source.frames and (self._follow.value or not source.ready)

    @property
    def playing(self) -> bool:
        return self._playing is not None

    @property
    def frame(self) -> int:
        """While following, the one that is being fitted."""
        ready = self._source.ready
        if self.following:
            return self._source.frames[len(ready)]
        return self._source.before(min(max(int(self._slider.value), ready[0]), ready[-1]))

    @property
    def time(self) -> float:
        """The frame's number, and any part of the way to the next."""
        frame, ready = self.frame, self._source.ready
        return frame if self.following or frame == ready[-1] else frame + ready.step * self._between.value

    def play(self) -> None:
        self.pause()
        self._playing = stop = threading.Event()
        self._follow.value, self._play.visible, self._pause.visible = False, False, True
        threading.Thread(target=self._run, args=(stop,), daemon=True).start()

    def pause(self) -> None:
        if self._playing is not None:
            self._playing.set()
        self._playing, self._play.visible, self._pause.visible = None, True, False

    def _run(self, stop: threading.Event) -> None:
        source, last, spare = self._source, time.perf_counter(), 0.0
        while self._server.get_clients():
            rate = source.fps * SPEEDS[self._speed.value] / source.frames.step
            parts = min(math.ceil(SMOOTH / rate), PARTS)  # of a frame
            if stop.wait(max(1 / (rate * parts), 0.01)) or not threading.main_thread().is_alive():
                return
            now = time.perf_counter()
            (passed, spare), last = divmod(spare + (now - last) * rate * parts, 1), now
            if ready := source.ready:
                place = ready.index(self.frame) * parts + round(self._between.value * parts) + int(passed)
                index, part = divmod(place % (len(ready) * parts), parts)
                self._slider.value, self._between.value = ready[index], round(part / parts, 2)
        self.pause()

    def _moved(self, event: GuiEvent[Any]) -> None:
        if event.client is not None:
            self._follow.value = False
        self._changed()

    def _followed(self, event: GuiEvent[Any]) -> None:
        if self._follow.value:
            self.pause()
        self._changed()

    def _keep_up(self) -> None:
        if self.following:
            self._slider.value = self.frame

    def _mark(self) -> None:
        keyframes, ends = [report.index for report in self._source.reports if report.keyframe], self._source.frames
        marks = {frame: {"value": frame} for frame in keyframes[:: len(keyframes) // MAX_MARKS + 1]}
        labelled = {frame: {"value": frame, "label": str(frame)} for frame in (ends[0], ends[-1])}
        set_marks(self._server.gui, self._slider, list((marks | labelled).values()))
