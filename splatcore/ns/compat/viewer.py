"""What nerfstudio's viewer forces on a model that has a panel of its own.

- It draws through the same method of the model as scoring does. So it is handed a proxy of the model, and the panel's
  choices, such as the frame, reach nothing else.
- It aborts a render by raising from a trace function, which Numba's compiler would not survive.
- `ns-viewer` can only be ended by Ctrl-C, and prints a traceback for it.
"""

import sys
from collections.abc import Callable
from typing import Any

import torch
from wrapt import ObjectProxy


class _ViewersModel(ObjectProxy):
    def __init__(self, model: Any, draw: Callable[[Any], Any]) -> None:
        super().__init__(model)
        self._self_draw = draw

    @torch.no_grad()
    def get_outputs_for_camera(self, camera: Any, obb_box: Any = None) -> Any:
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            self.set_crop(obb_box)
            return self._self_draw(camera)
        finally:
            sys.settrace(tracer)


def draw_through(viewer: Any, draw: Callable[[Any], Any]) -> None:
    """Have the viewer get its pictures from `draw(camera)`."""
    proxy = _ViewersModel(viewer.pipeline.model, draw)
    viewer.get_model = lambda: proxy


def end_quietly() -> None:
    """Print no traceback when Ctrl-C ends the process."""
    report = sys.excepthook
    sys.excepthook = lambda kind, error, trace: None if kind is KeyboardInterrupt else report(kind, error, trace)
