"""PackUV's tab in nerfstudio's viewer."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import torch
from nerfstudio.cameras.cameras import Cameras
from torch import Tensor
from viser import GuiApi

from packuv_ns.core.motion.flow import dis_flow
from packuv_ns.core.motion.masks import FLOW_PIXELS, MotionDetector
from packuv_ns.frame_time import frame_at
from packuv_ns.viewer.frame_source import FrameSource, LiveFrames, ShownFrame
from packuv_ns.viewer.pictures import DYNAMIC, TINTS
from packuv_ns.viewer.playback import Playback
from packuv_ns.viewer.sections import atlas_section, history_section
from splatcore.cameras.photo import Image
from splatcore.ns.compat.viser_server import outside_containers
from splatcore.ns.panel import Outputs, Panel
from splatcore.viewer.board import Board


class PackUVPanel(Panel):
    title = "PackUV"

    def _setup(self, viewer: Any) -> None:
        self._source: FrameSource = self.model.source
        super()._setup(viewer)
        viewer.control_panel._time_enabled = False  # Its steps of 0.01 cannot reach every frame.
        viewer.control_panel.update_control_panel()

    def build(self, gui: GuiApi, board: Board) -> None:
        with outside_containers(gui):  # Above the tabs, where it is always at hand.
            self._playback = playback = Playback(self.viser_server, board, self._source, self.rerender)
        atlas_section(gui, board, self._source, self._key, self._locked_shown)
        with gui.add_folder("Motion"):
            camera = gui.add_dropdown("Camera", [view.name for view in self.record.views("train")])
            board.picture(
                "Motion mask",
                lambda: (camera.value, playback.playing or playback.frame),
                lambda: self._motion(camera.value, playback.frame),
            )
        history_section(gui, board, self._source)

    def _key(self) -> Hashable:
        return self._playback.frame, self._playback.following and self.viewer.step

    def _shown(self) -> ShownFrame:
        if isinstance(self._source, LiveFrames) and self._playback.following:
            return self._source.in_hand()
        return self._source.shown(self._playback.frame)

    def _locked_shown(self) -> ShownFrame:
        with self.lock:
            return self._shown()

    def outputs(self, camera: Cameras) -> Outputs:
        time: float | None = None if self._playback.following else self._playback.time
        if self.viewer.render_tab_state.preview_render and (ready := self._source.ready):
            time = min(frame_at(camera.times.item(), self._source.frames), ready[-1])
        # The frame in hand is packed only for a tint. Without --uv-fitting it has no slots.
        gaussians = self.model.live.gaussians() if time is None else self._source.at(time)

        def tinted(name: str) -> Tensor:
            shown = self._shown() if time is None else self._source.shown(self._source.before(time))
            return self.model.draw(TINTS[name](shown), camera)["rgb"]

        return self.with_extras(
            self.model.draw(gaussians, camera), {name: partial(tinted, name) for name in TINTS}, "rgb"
        )

    def _motion(self, name: str, frame: int) -> Image | str:
        """Draw a camera's motion mask, which is found again from the frame and the one before."""
        photos = self.photos(name, [max(frame - self._source.frames.step, self._source.frames[0]), frame], FLOW_PIXELS)
        if photos is None:
            return "The motion mask needs the capture."
        mask = MotionDetector(photos[0], dis_flow, torch.device("cpu")).advance(photos[1]).mask
        picture = photos[1].pixels // 2
        if mask is not None:
            picture[mask.numpy()] += (127 * np.array(DYNAMIC)).astype(np.uint8)
        return picture
