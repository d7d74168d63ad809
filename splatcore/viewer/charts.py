"""Small charts and colour maps that stay legible in a panel."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from jaxtyping import Float

from splatcore.cameras.photo import Image

PAPER, INK, ACCENT = "#25262b", "#c1c2c5", "#ffd369"  # the viewer's own


def coloured(values: Float[np.ndarray, "height width"]) -> Image:
    """Map values to colours, from dark at 0 to bright at 1."""
    return cv2.applyColorMap((255 * values.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1].copy()


def _axes(title: str, left: float) -> Any:
    from matplotlib.figure import Figure  # Every command builds a panel, and few draw one.

    axes = Figure((2.4, 1.3), 400, facecolor=PAPER).add_axes((left, 0.16, 0.96 - left, 0.68), facecolor=PAPER)
    axes.set_title(title, color=INK, size=7.5, pad=3)
    axes.tick_params(colors=INK, labelsize=6.5, length=2, pad=1.5)
    axes.spines[:].set_visible(False)
    return axes


def _picture(axes: Any) -> Image:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(axes.figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()


def bars(title: str, labels: Sequence[str], values: Sequence[float]) -> Image:
    """Draw horizontal bars from top to bottom, each with its value."""
    axes = _axes(title, 0.06 + 0.023 * max(map(len, labels)))
    axes.set_position(axes.get_position().expanded(1, 1.18).translated(0, -0.06))
    texts = ["" if np.isnan(value) else f"{value:.1f}" for value in values]
    axes.bar_label(axes.barh(labels, np.nan_to_num(values), color=ACCENT), texts, color=INK, size=6.5, padding=2)
    axes.set(xticks=[], xmargin=0.2, ymargin=0.02)
    axes.invert_yaxis()
    return _picture(axes)


def line(title: str, x: Sequence[int], y: Sequence[float], marked: Sequence[bool]) -> Image:
    axes = _axes(title, 0.16)
    axes.plot(x, y, color=ACCENT, linewidth=1, marker="o", markersize=2.5, markerfacecolor="white", markevery=marked)
    axes.locator_params("x", nbins=5, integer=True, min_n_ticks=1)
    axes.locator_params("y", nbins=4)
    axes.ticklabel_format(useOffset=False)
    axes.grid(color=INK, alpha=0.15, linewidth=0.4)
    return _picture(axes)
