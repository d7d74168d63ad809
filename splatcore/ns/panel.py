"""A method's own tab and output types in nerfstudio's viewer."""

import atexit
import sys
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from typing import Any

import torch
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.viewer.render_state_machine import RenderAction
from nerfstudio.viewer.viewer_elements import ViewerControl
from torch import Tensor
from viser import GuiApi

from splatcore.cameras.photo import Photo
from splatcore.errors import InputError
from splatcore.ns.compat.viewer import draw_through, end_quietly
from splatcore.ns.compat.viser_server import add_tab, mend_viser
from splatcore.render.gaussians import Gaussians, row_width
from splatcore.viewer.board import Board

CPU_FPS = 10  # At nerfstudio's 30, a CPU's pictures shrink to a few pixels while the camera moves.
SETTLED = 0.2  # seconds without a move of the camera
Outputs = dict[str, Tensor]


class Panel(ViewerControl):
    title: str

    def __init__(self, model: Any) -> None:
        mend_viser()
        self.model = model
        self._view: Any = None

    @abstractmethod
    def build(self, gui: GuiApi, board: Board) -> None:
        """Fill the tab."""

    @abstractmethod
    def outputs(self, camera: Cameras) -> Outputs:
        """What the viewer shows. The panel's choices reach nothing else, such as scores during training."""

    def _setup(self, viewer: Any) -> None:
        super()._setup(viewer)
        gui, self.board = self.viser_server.gui, Board(self.viser_server)
        self.lock: AbstractContextManager[Any] = viewer.train_lock or nullcontext()
        self.record = viewer.pipeline.datamanager.record
        with add_tab(gui, self.title):
            self.build(gui, self.board)
        draw_through(viewer, self.shown)
        if self.model.device.type == "cpu":
            self.viser_server.on_client_connect(
                lambda client: setattr(viewer.render_statemachines[client.client_id], "target_fps", CPU_FPS)
            )
        self.board.start()
        atexit.register(self.close)
        if viewer.trainer is None:
            end_quietly()

    def close(self) -> None:
        """Stop drawing. A thread that is inside PyTorch when Python exits aborts the process."""
        self.board.close()
        for machine in list(self.viewer.render_statemachines.values()):
            machine.running = False
            machine.join()

    def shown(self, camera: Cameras) -> Outputs:
        """Return the `outputs` or, after printing an error, a blank picture. An exception would end the viewer's
        thread.
        """
        try:
            return self.outputs(camera)
        except InputError as error:
            print(f"Error: {error}", file=sys.stderr, flush=True)
            return self.model.draw(Gaussians(torch.empty(0, row_width(0), device=self.model.device)), camera)

    def rerender(self, *event: object) -> None:
        """Draw the view again: at full size, unless the camera is moving."""
        viewer = self.viewer
        for machine in list(viewer.render_statemachines.values()):
            if time.time() > viewer.last_move_time + SETTLED:
                machine.state = "high"
            machine.action(RenderAction("step", viewer.get_camera_state(machine.client)))

    def with_extras(self, outputs: Outputs, extras: Mapping[str, Callable[[], Tensor]], like: str) -> Outputs:
        """Add output types. The viewer lists whatever a render returns, so the output `like` stands in for those not
        shown.
        """
        controls = self.viewer.control_panel
        shown = {controls.output_render, controls.split and controls.split_output_render}
        return outputs | {name: draw() if name in shown else outputs[like] for name, draw in extras.items()}

    def photos(self, name: str, frames: list[int], pixels: int) -> list[Photo] | None:
        """A view's photos, or None if the capture is gone."""
        try:
            if (view := self._view) is None or view.name != name:
                views = self.viewer.pipeline.datamanager.dataparser.capture.views
                # A copy has a decoder of its own, and leaves the fit's where it is.
                view = self._view = deepcopy(next(view for view in views if view.name == name)).within(pixels)
            return [view.photo(frame) for frame in frames]
        except SystemExit, InputError:
            return None
