"""Recognize a capture's layout, read it, and add what all layouts share."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from dataparsers.formats import checks, colmap, dynamic_gaussians, transforms
from dataparsers.formats.calibration import Calibration
from dataparsers.formats.capture import Capture, View
from dataparsers.formats.depths import find_depths
from dataparsers.formats.files import natural_order, reading
from dataparsers.formats.masks import find_masks
from dataparsers.formats.splits import apply_split_files
from splatcore.errors import InputError

DEFAULT_FPS = 30.0


@dataclass(frozen=True)
class Layout:
    """A reader, which is given the capture's folder and the first of `markers` that is found in it."""

    name: str
    markers: tuple[str, ...]
    read: Callable[[Path, Path], Calibration]


TRANSFORMS = Layout("nerfstudio", ("transforms.json",), transforms.read)
# Where several match, the first wins: ns-process-data and others leave their COLMAP model behind.
LAYOUTS = (
    TRANSFORMS,
    Layout("dynamic-3d-gaussians", ("train_meta.json",), dynamic_gaussians.read),
    Layout("colmap", colmap.MARKERS, colmap.read),
)
LOOKED_FOR = ", ".join(f"{layout.markers[0]} ({layout.name})" for layout in LAYOUTS)


def read_capture(path: Path, downscale: float = 1) -> Capture:
    """Read a capture from its folder or `transforms.json`, with each side of its pictures divided by `downscale`."""
    if not 1 <= downscale < math.inf:
        raise InputError(f"the downscale factor must be 1 or more, not {downscale}")
    with reading(path):
        root, layout, marker = recognize(path.expanduser())
    with reading(marker):
        calibration = layout.read(root, marker)
    with reading(calibration.source):
        checks.check_names(calibration.views)
        views = apply_split_files(root, sorted(calibration.views, key=lambda view: natural_order(view.name)))
        masks = find_masks(root, (view.name for view in views))
        depths = find_depths(root, {view.name: view.media for view in views})
        views = [
            replace(view, mask_files=view.mask_files + masks[view.name], depths=view.depths or depths.get(view.name))
            for view in views
        ]
        for view in views:
            checks.check_view(view)
        checks.check_synchronized(views)
        checks.check_origin(views, calibration.points)
    return Capture(
        root=root,
        layout=layout.name,
        views=tuple(downscaled(view, downscale) for view in views),
        frame_count=min(view.media.frame_count for view in views),
        fps=next((view.media.fps for view in views if view.media.fps), DEFAULT_FPS),
        points=calibration.points,
    )


def recognize(path: Path) -> tuple[Path, Layout, Path]:
    """The capture's folder, its layout, and the file that gave the layout away."""
    if path.is_file() and path.suffix.lower() == ".json":
        root = path.parent.resolve()
        return root, next((layout for layout in LAYOUTS if path.name in layout.markers), TRANSFORMS), root / path.name
    root = path.resolve()
    for layout in LAYOUTS:
        for marker in layout.markers:
            if (root / marker).is_file():
                return root, layout, root / marker
    raise ValueError(f"{'no capture recognized' if path.exists() else 'no such folder'}; looked for {LOOKED_FOR}")


def downscaled(view: View, factor: float) -> View:
    width, height = (max(1, round(side / factor)) for side in view.media.size)
    return replace(view, camera=view.camera.resized(width, height))
