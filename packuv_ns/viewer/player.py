"""A viser page that plays one scene file. Pictures are drawn here, so they are exactly those of `ns-render`."""

import math
import socket
import threading
from pathlib import PurePath
from urllib.parse import urlsplit

import numpy as np
from scipy.spatial.transform import Rotation
from viser import ClientHandle, ViserServer

from packuv_ns.core.scene_file import SceneFile
from packuv_ns.core.uv.low_precision import CORE
from packuv_ns.viewer.frame_source import FileFrames, ShownFrame
from packuv_ns.viewer.pictures import TINTS
from packuv_ns.viewer.playback import Playback
from packuv_ns.viewer.sections import atlas_section, history_section
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.errors import InputError
from splatcore.ns.compat.viser_server import mend_viser
from splatcore.viewer.board import Board

COLOUR = "rgb"
SIZES = ("480", "640", "960", "1280", "1920")  # pixels along the longer side
UNIT = 3.0  # the scene's distance in the page's world, which suits viser's mouse and keys
JPEG_QUALITY = 90


class Player:
    """The server of `packuv play`. The page's world has the axes and the origin of the file's UV sphere."""

    def __init__(self, file: SceneFile, host: str, port: int) -> None:
        try:
            socket.create_server((host, 0)).close()  # viser would hang.
            if not 0 < port < 2**16:
                raise OSError(0, "there is no such port")
        except OSError as error:
            raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
        self._file, self._source, self._stale = file, FileFrames(file), threading.Event()
        quantizer = file.packing.quantizer
        self._axes, self._origin = np.array(quantizer.axes), np.array(quantizer.origin)
        self._scale, self._stopped = UNIT * CORE / quantizer.core, False
        mend_viser()
        # Only the name: a URL may hold a password or a token.
        self.server = server = ViserServer(host, port, PurePath(urlsplit(str(file.path)).path).name, verbose=False)
        gui, self._board = server.gui, Board(server)
        gui.configure_theme(
            control_layout="collapsible",
            dark_mode=True,
            brand_color=(255, 211, 105),
            show_logo=False,
            show_share_button=False,
        )
        self._playback = Playback(server, self._board, self._source, self._stale.set)
        self._output = gui.add_dropdown("Output type", (COLOUR, *TINTS))
        self._size = gui.add_dropdown("Size", SIZES, SIZES[1 if str(file.device) == "cpu" else -1])
        for choice in (self._output, self._size):
            choice.on_update(lambda _: self._stale.set())
        self._trouble = gui.add_text("Error", "", disabled=True, visible=False)
        atlas_section(gui, self._board, self._source, lambda: self._playback.frame, self._shown)
        history_section(gui, self._board, self._source)
        server.on_client_connect(self._welcome)
        self._board.start()

    def run(self) -> None:
        """Draws until `stop`."""
        while not self._stopped:
            if not self._stale.wait(0.2):
                continue
            self._stale.clear()
            try:
                tint = TINTS.get(self._output.value)
                gaussians = tint(self._shown()) if tint else self._source.at(self._playback.time)
            except InputError as error:  # The frames after the next seek point may be whole.
                self._trouble.value, self._trouble.visible = str(error).replace(str(self._file.path), "the file"), True
                continue
            self._trouble.visible = False
            for client in self.server.get_clients().values():
                picture = self._file.render(self._camera(client), gaussians).pixels()
                client.scene.set_background_image(picture, "jpeg", JPEG_QUALITY)

    def stop(self, *signal: object) -> None:
        self._stopped = True

    def close(self) -> None:
        self._playback.pause()
        self._board.close()
        self.server.stop()

    def _shown(self) -> ShownFrame:
        return self._source.shown(self._playback.frame)

    def _welcome(self, client: ClientHandle) -> None:
        start, position, forward = self._file.header.viewpoint, np.zeros(3), np.array([0.0, 1, 0])
        if start is not None:
            position, forward = self._scale * self._axes @ (start.centre - self._origin), self._axes @ start.forward
            client.camera.fov = start.fov
        client.camera.position, client.camera.look_at = position, position + UNIT * forward
        client.camera.on_update(lambda _: self._stale.set())
        self._stale.set()

    def _camera(self, client: ClientHandle) -> Camera:
        view, side = client.camera, int(self._size.value)
        width, height = (max(round(side * min(ratio, 1)), 1) for ratio in (view.aspect, 1 / view.aspect))
        focal = height / 2 / math.tan(view.fov / 2)
        rotation = Rotation.from_quat(view.wxyz, scalar_first=True).as_matrix().T @ self._axes
        centre = view.position / self._scale @ self._axes + self._origin
        return Camera(Lens("pinhole", width, height, focal, focal, width / 2, height / 2), rotation, -rotation @ centre)
