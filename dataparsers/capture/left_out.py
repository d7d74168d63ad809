"""Names every file in a capture's folder that reading it did not use."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from dataparsers.capture.capture import View
from dataparsers.files.inventory import Inventory
from dataparsers.files.matching import listing
from dataparsers.files.paths import UNREADABLE

FEW = 8  # files, which are named one by one


def files_of(views: Iterable[View]) -> set[Path | None]:
    used: set[Path | None] = set()
    for view in views:
        used.update(view.media.files, view.mask_files, view.frame_masks.values(), view.mattes.values())
        used.update(view.depths.files.values() if view.depths else ())
    return used


def left_out(inventory: Inventory, used: Collection[Path | None], unposed: str = "they have no pose") -> list[str]:
    unreadable = defaultdict(list)
    for file in inventory.unreadable:
        unreadable[f"they cannot be read ({UNREADABLE[file.suffix.lower()]})"].append(file)
    reasons = {
        unposed: [file for files in inventory.footage.values() for file in files],
        "these masks are not pictures named after a view or a frame": inventory.masks,
        "they are not footage, masks or a view's depth maps": inventory.others,
        "the poses and points come from elsewhere": inventory.models,
        **unreadable,
    }
    unused = {reason: [file for file in files if file not in used] for reason, files in reasons.items()}
    busy = {folder for parent in {file.parent for file in used if file} for folder in (parent, *parent.parents)}
    return [
        f"Left out, for {reason}: {listing(_names(files, inventory.root, busy))}."
        for reason, files in unused.items()
        if files
    ]


def _names(files: Sequence[Path], root: Path, busy: Collection[Path]) -> list[str]:
    """Name the files or, if there are many, the widest folders of which nothing is used."""
    widest = {
        folder: next(
            (part for part in [folder, *folder.parents][::-1] if root in part.parents and part not in busy), None
        )
        for folder in {file.parent for file in files}
    }
    groups = defaultdict(list)
    for file in files:
        groups[file if len(files) <= FEW else widest[file.parent] or file].append(file)
    return [
        f"{path.relative_to(root).as_posix()}/ ({len(own):,} files)" if own[1:] else own[0].relative_to(root).as_posix()
        for path, own in groups.items()
    ]
