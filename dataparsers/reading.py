"""Read a capture in whichever layout it has, and add what all layouts share."""

import math
from dataclasses import replace
from pathlib import Path

from dataparsers.capture import HoldOut, checks
from dataparsers.capture.attachments import with_masks_and_depths, with_mattes
from dataparsers.capture.capture import Capture, View, with_witnesses
from dataparsers.capture.clock import apply_sync_file, synchronize
from dataparsers.capture.left_out import files_of, left_out
from dataparsers.capture.origin import recentred
from dataparsers.capture.splits import apply_split_files, default_split, has_split_files
from dataparsers.files.paths import locate, reading
from dataparsers.layouts import recognize
from dataparsers.posing import best_posed
from splatcore.errors import InputError


def read_capture(
    path: str | Path,
    downscale: float = 1,
    *,
    layout: str | None = None,
    hold_out: HoldOut = "listed",
    mattes: str | Path | None = None,
) -> Capture:
    """Read a capture from its folder or calibration file, with each side of its pictures divided by `downscale`.

    `mattes` names a folder of mattes, from the capture's folder or else the working one.
    """
    if not 1 <= downscale < math.inf:
        raise InputError(f"the downscale factor must be 1 or more, not {downscale}")
    with reading(path := Path(path)):
        root, found, markers, others = recognize(path.expanduser(), layout)
    matte_folder = None if mattes is None else locate_folder(root, Path(mattes).expanduser())
    choice = f"Read as {found.name}; --layout {' or '.join(others)} reads the folder's other calibration."
    try:
        posed, inventory = best_posed(root, found, markers, matte_folder)
    except InputError as error:
        raise InputError(f"{error}. {choice}" if others else str(error)) from error
    calibration = posed.calibration
    with reading(calibration.source):
        unwanted = {locate(root, name) for name in calibration.unmasked}
        wanted = replace(inventory, masks=[file for file in inventory.masks if file not in unwanted])
        views, mask_notes = with_masks_and_depths(apply_sync_file([posed.marker.parent, root], posed.views), wanted)
        everything = files_of(views)
        views, split_notes = apply_split_files(root, views)
        views = with_mattes(views, root, matte_folder) if matte_folder else views
        for view in views:
            checks.check_masks([*view.mask_files, *[*view.frame_masks.values()][:1]], view.media, view.name)
        views, points, origin, origin_notes = recentred(views, calibration.points)
        views, frame_count, fps = synchronize(views)
    used = everything | files_of(views) | {posed.marker, calibration.cloud}
    notes = [choice] * bool(others) + [*posed.notes, *calibration.notes, *left_out(inventory, used)]
    notes += [*mask_notes, *split_notes, *origin_notes]
    notes += [*checks.stretch_notes(views), *checks.timing_notes(views, frame_count, fps)]
    has_split = calibration.has_split or has_split_files(root) or any(view.split == "test" for view in views)
    if hold_out == "none":
        views = [replace(view, split="train") for view in views]
    elif hold_out == "auto" and not has_split:
        views, note = default_split(views, video=frame_count > 1)
        notes.append(note)
    views = with_witnesses([downscaled(view, downscale) for view in views])
    return Capture(root, found.name, tuple(views), frame_count, fps, points, tuple(notes), origin)


def locate_folder(root: Path, folder: Path) -> Path:
    return inside if (inside := locate(root, str(folder))).exists() else folder.resolve()


def downscaled(view: View, factor: float) -> View:
    width, height = (max(1, round(side / factor)) for side in view.media.size)
    return replace(view, camera=view.camera.resized(width, height))
