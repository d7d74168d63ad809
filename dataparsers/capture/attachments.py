"""Gives views the masks, mattes and depth maps that are named after them."""

from dataclasses import replace
from pathlib import Path

from dataparsers.capture.capture import View
from dataparsers.capture.depths import find_depths
from dataparsers.files.inventory import Inventory, walk
from dataparsers.files.mask_names import match_companions, match_masks
from dataparsers.files.matching import listing
from splatcore.errors import InputError


def with_masks_and_depths(views: list[View], inventory: Inventory) -> tuple[list[View], list[str]]:
    """Return the views, and notes. A mask that the calibration gives to some view or frame is not given again."""
    given = {file for view in views for file in (*view.mask_files, *view.frame_masks.values())}
    inventory = replace(inventory, masks=[file for file in inventory.masks if file not in given])
    masks = match_masks(inventory, {view.name: (view.media.files, view.media.frame_count) for view in views})
    depths = find_depths(inventory.root, {view.name: view.media for view in views})
    views = [
        replace(
            view,
            mask_files=(*view.mask_files, *masks[view.name].fixed),
            frame_masks={**masks[view.name].frames, **view.frame_masks},
            depths=view.depths or depths.get(view.name),
        )
        for view in views
    ]
    partly = [view.name for view in views if 0 < len(view.frame_masks) < view.media.frame_count]
    return views, [f"Only some frames of these have a mask of their own: {listing(partly)}."] * bool(partly)


def with_mattes(views: list[View], root: Path, folder: Path) -> list[View]:
    """Give every view its mattes. One that is named after a camera serves for all its frames."""
    if not folder.is_dir():
        raise InputError(f"{folder}: --mattes names no such folder")
    files = [file for _, own in walk(folder) for file in own]
    mattes = match_companions(files, folder, root, {v.name: (v.media.files, v.media.frame_count) for v in views})
    found = [
        replace(view, mattes=dict.fromkeys(range(view.media.frame_count), own.fixed[-1]) | own.frames)
        if (own := mattes[view.name]).fixed
        else replace(view, mattes=own.frames)
        for view in views
    ]
    if bare := [view.name for view in found if not view.mattes and view.split == "train"]:
        raise InputError(f"{folder}: no matte is named after {listing(bare)}; name mattes as masks are named")
    return found
