"""Pictures and captions that keep themselves up to date, but only while someone is looking."""

import base64
import threading
import time
import traceback
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
from viser import GuiEvent, ViserServer

from splatcore.cameras.photo import Image

THUMBNAIL_WIDTH = 480  # pixels: twice what the panel shows, for dense screens
TICK = 0.05  # seconds
DUTY = 0.15  # the most of the time that redrawing may take
# A modal is narrow, and markdown's own pictures are narrower.
_FULL_SIZE = (
    "<style>{{'.mantine-Modal-content {{ flex: none !important; max-width: 95vw }}'}}</style>\n"
    '<img alt="Full size" src="{}" style={{{{imageRendering: "pixelated", minWidth: "40em"}}}} />'
)


def encoded(picture: Image) -> bytes:
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()


def _url(picture: Image) -> str:
    return f"data:image/png;base64,{base64.b64encode(encoded(picture)).decode()}"


@dataclass
class _Item:
    key: Callable[[], Hashable]
    show: Callable[[], object]
    shown: Hashable = object()


class Board:
    """Keeps a panel's items current, by drawing each again on a thread whenever its key changes."""

    def __init__(self, server: ViserServer) -> None:
        self._server, self._closed = server, threading.Event()
        self._items: list[_Item] = []
        self._thread = threading.Thread(target=self._refresh, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def watch(self, key: Callable[[], Hashable], show: Callable[[], object]) -> None:
        self._items.append(_Item(key, show))

    def caption(self, key: Callable[[], Hashable], text: Callable[[], str]) -> None:
        markdown = self._server.gui.add_markdown("")
        self.watch(key, lambda: setattr(markdown, "content", text()))

    def picture(self, title: str, key: Callable[[], Hashable], draw: Callable[[], Image | str]) -> None:
        """Add a picture, with buttons that open it at full size and save it.

        `draw` may say instead why there is none.
        """
        markdown = self._server.gui.add_markdown("", Path(__file__).parent)  # viser warns of pictures with no folder.
        buttons = self._server.gui.add_button_group(title, ("Open", "Save"))

        def show() -> None:
            found = draw()
            if not isinstance(found, str):
                scale = THUMBNAIL_WIDTH / found.shape[1]
                way = cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST
                found = f"![{title}]({_url(cv2.resize(found, None, fx=scale, fy=scale, interpolation=way))})"
            markdown.content = found

        @buttons.on_click
        def _(event: GuiEvent[Any]) -> None:
            if event.client is None:
                return
            pressed, buttons.value = buttons.value, ""  # viser ignores a press that repeats the last.
            if isinstance(picture := draw(), str):
                return
            if pressed == "Save":
                event.client.send_file_download(f"{title.lower().replace(' ', '_')}.png", encoded(picture))
                return
            with event.client.gui.add_modal(title) as modal:
                event.client.gui.add_button("Close").on_click(lambda _: modal.close())
                event.client.gui.add_markdown(_FULL_SIZE.format(_url(picture)))

        self.watch(key, show)

    def _refresh(self) -> None:
        while not self._closed.wait(TICK):
            start = time.thread_time()
            for item in self._items if self._server.get_clients() else ():
                if (key := item.key()) != item.shown:
                    item.shown = key
                    try:
                        item.show()
                    except Exception:  # One picture must not stop the others.
                        traceback.print_exc()
            self._closed.wait(min((time.thread_time() - start) / DUTY, 2))
