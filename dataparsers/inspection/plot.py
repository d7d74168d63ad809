"""A picture of where the cameras stand and look."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dataparsers.capture.capture import Capture
from splatcore.cameras.upright import upright_axes
from splatcore.errors import InputError
from splatcore.io.output import staged

COLOURS = {"train": "tab:blue", "test": "tab:orange"}
MAX_LABELS, MAX_POINTS = 100, 5000
PANELS = (("From above", 1), ("From behind", 2))  # and which upright axis points up the page


def plot_cameras(capture: Capture, path: Path) -> None:
    if path.exists() or path.resolve().is_relative_to(capture.root):
        raise InputError(f"{path}: the plot needs a new file outside the capture")
    axes = upright_axes([view.camera for view in capture.views])
    centres = np.array([view.camera.centre for view in capture.views]) @ axes.T
    radius = float(np.linalg.norm(centres - centres.mean(0), axis=1).max()) or 1.0
    points = np.zeros((0, 3)) if capture.points is None else capture.points.positions
    points = points[:: len(points) // MAX_POINTS + 1] @ axes.T
    points = points[np.linalg.norm(points - centres.mean(0), axis=1) < 4 * radius]
    figure = Figure(figsize=(14, 7), layout="constrained")
    figure.suptitle(f"{capture.layout}: training views in blue, held-out views in orange")
    for index, (title, up) in enumerate(PANELS):
        panel = figure.add_subplot(1, 2, index + 1, title=title, aspect="equal", adjustable="datalim")
        panel.scatter(points[:, 0], points[:, up], s=1, color="0.75")
        for view, centre in zip(capture.views, centres, strict=True):
            line = np.array([centre, centre + 0.15 * radius * axes @ view.camera.forward])
            panel.plot(line[:, 0], line[:, up], color=COLOURS[view.split], marker="o", markevery=[0])
            if len(centres) <= MAX_LABELS:
                panel.text(centre[0], centre[up], f" {view.name}", fontsize=7, va="bottom", parse_math=False)
    with staged(path.parent) as staging:
        if (path.suffix[1:].lower() or "png") not in figure.canvas.get_supported_filetypes():
            raise InputError(f"{path}: the plot can be a PNG, PDF or SVG file")
        figure.savefig(staging / path.name, format=path.suffix[1:] or "png")
