"""Read a capture in whichever layout it has, and add what all layouts share."""

import math
from dataclasses import replace
from pathlib import Path

from dataparsers.capture import HoldOut, checks
from dataparsers.capture.capture import Capture, View, with_witnesses
from dataparsers.capture.clock import apply_sync_file, synchronize
from dataparsers.capture.depths import find_depths
from dataparsers.capture.framing import as_calibrated
from dataparsers.capture.masks import find_masks
from dataparsers.capture.splits import apply_split_files, default_split, has_split_files
from dataparsers.files.limits import check_bytes
from dataparsers.files.paths import natural_order, reading
from dataparsers.layouts import recognize
from splatcore.errors import InputError


def read_capture(
    path: str | Path, downscale: float = 1, *, layout: str | None = None, hold_out: HoldOut = "listed"
) -> Capture:
    """Read a capture from its folder or calibration file, with each side of its pictures divided by `downscale`."""
    if not 1 <= downscale < math.inf:
        raise InputError(f"the downscale factor must be 1 or more, not {downscale}")
    with reading(path := Path(path)):
        root, found, marker, others = recognize(path.expanduser(), layout)
    choice = f"Read as {found.name}; --layout {' or '.join(others)} reads the folder's other calibration."
    try:
        with reading(marker):
            check_bytes(marker)
            calibration = found.read(root, marker)
    except InputError as error:
        raise InputError(f"{error}. {choice}" if others else str(error)) from error
    with reading(calibration.source):
        checks.check_names(calibration.views)
        stored = found.name.startswith(("colmap", "llff", "open", "metashape", "ricoh360", "360roam"))
        views = [as_calibrated(view, stored) for view in calibration.views]
        views = sorted(views, key=lambda view: natural_order(view.name))
        views = with_masks_and_depths(root, apply_split_files(root, apply_sync_file([marker.parent, root], views)))
        for view in views:
            checks.check_view(view)
        checks.check_no_gaps(views)
        checks.check_origin(views, calibration.points)
        views, frame_count, fps = synchronize(views)
    notes = [choice] if others else []
    notes += [*calibration.notes, *checks.stretch_notes(views), *checks.timing_notes(views, frame_count, fps)]
    has_split = calibration.has_split or has_split_files(root) or any(view.split == "test" for view in views)
    if hold_out == "none":
        views = [replace(view, split="train") for view in views]
    elif hold_out == "auto" and not has_split:
        views, note = default_split(views, video=frame_count > 1)
        notes.append(note)
    views = with_witnesses([downscaled(view, downscale) for view in views])
    return Capture(root, found.name, tuple(views), frame_count, fps, calibration.points, tuple(notes))


def with_masks_and_depths(root: Path, views: list[View]) -> list[View]:
    masks = find_masks(root, (view.name for view in views))
    depths = find_depths(root, {view.name: view.media for view in views})
    return [
        replace(view, mask_files=view.mask_files + masks[view.name], depths=view.depths or depths.get(view.name))
        for view in views
    ]


def downscaled(view: View, factor: float) -> View:
    width, height = (max(1, round(side / factor)) for side in view.media.size)
    return replace(view, camera=view.camera.resized(width, height))
