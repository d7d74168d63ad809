"""What viser 0.2.7, which nerfstudio pins, forces on our panels. Nothing here imports nerfstudio.

- It reads the index of its archive of 4,000 icons again for each one, which is most of a page's start-up.
- It takes a page's messages until the process ends, which is after its threads have stopped, and logs each as an error.
- It has no public way to look an element up, to leave a container, or to change a slider's marks.
"""

import logging
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from types import SimpleNamespace
from typing import Any

from viser import GuiApi, GuiTabHandle, _icons
from viser._messages import GuiUpdateMessage


@cache
def mend_viser() -> None:
    """Keep the archive of icons open, and drop the errors of a closing process. Call it before making a page."""
    opened = cache(lambda path: nullcontext(tarfile.open(path)))  # noqa: SIM115
    vars(_icons)["tarfile"] = SimpleNamespace(open=opened)
    logging.getLogger("websockets.server").addFilter(lambda log: "cannot schedule new futures" not in str(log.exc_info))


def add_tab(gui: GuiApi, title: str) -> GuiTabHandle:
    """Add a tab beside those that the page has. Their icons go, to make room."""
    tabs = next(part for part in gui._container_handle_from_id.values() if isinstance(part, GuiTabHandle))._parent
    tabs._icons_html[:] = [None] * len(tabs._icons_html)
    return tabs.add_tab(title)


@contextmanager
def refilling(gui: GuiApi, label: str) -> Iterator[None]:
    """Empty the folder that holds the input with this label, and add new elements there."""
    field = next(part for part in gui._gui_input_handle_from_id.values() if part._impl.label == label)
    with gui._container_handle_from_id[field._impl.parent_container_id] as folder:  # type: ignore[attr-defined]
        for part in list(folder._children.values()):
            part.remove()
        yield


@contextmanager
def outside_containers(gui: GuiApi) -> Iterator[None]:
    """Add elements to the panel itself, and not to the tab or folder that is open."""
    container = gui._get_container_id()
    gui._set_container_id("root")
    yield
    gui._set_container_id(container)


def set_marks(gui: GuiApi, slider: Any, marks: list[dict[str, Any]]) -> None:
    gui._websock_interface.queue_message(GuiUpdateMessage(slider._impl.id, {"marks": marks}))
