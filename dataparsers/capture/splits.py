"""Which views are held out."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from dataparsers.capture.capture import View
from dataparsers.files.matching import listing
from dataparsers.files.paths import composed, forward_slashes, read_text, reading, without_extension
from splatcore.errors import InputError

SPLIT_FILES = ("train.txt", "test.txt")
MIN_VIEWS_TO_SPLIT = 4
STILLS_PER_TEST = 8


def apply_split(views: list[View], train: set[str] | None, test: set[str] | None) -> list[View]:
    """Set each view's split. With one list of names, the other views form the other split. With both, they are left
    out.
    """
    names = {view.name for view in views}
    if train is None:
        train = names - (test or set())
    if test is None:
        test = names - train
    if train & test:
        raise ValueError(f"{min(train & test)} is listed both for training and for testing")
    if not train:
        raise ValueError("no view is left for training")
    listed = train | test
    return [replace(view, split="test" if view.name in test else "train") for view in views if view.name in listed]


def has_split_files(root: Path) -> bool:
    return any((root / name).exists() for name in SPLIT_FILES)


def apply_split_files(root: Path, views: list[View]) -> list[View]:
    """Let `train.txt` and `test.txt` replace whatever split the layout has."""
    files = [root / name for name in SPLIT_FILES]
    train, test = (read_names(file, {view.name for view in views}) for file in files)
    if train is None and test is None:
        return views
    with reading(files[0] if test is None else files[1]):
        return apply_split(views, train, test)


def default_split(views: list[View], *, video: bool) -> tuple[list[View], str]:
    """Hold out a rig's most central camera, or every eighth still. Returns the views and a note that says so."""
    if len(views) < MIN_VIEWS_TO_SPLIT:
        return views, f"No view is held out, for there are fewer than {MIN_VIEWS_TO_SPLIT}."
    if video:
        centres = np.array([view.camera.centre for view in views])
        chosen = [views[int(np.linalg.norm(centres - centres.mean(0), axis=1).round(6).argmin())]]
    else:
        chosen = views[min(STILLS_PER_TEST, len(views)) // 2 :: STILLS_PER_TEST]
    names = [view.name for view in chosen]
    note = f"The capture has no split, so these are held out: {listing(names)}. --hold-out none trains on all."
    return apply_split(views, None, set(names)), note


def read_names(path: Path, names: Collection[str]) -> set[str] | None:
    if not path.exists():
        return None
    find, found = name_finder(names), set()
    for entry in read_entries(path):
        if (name := find(entry)) is None:
            raise InputError(f"{path}: {entry!r} matches no view; views have names such as {min(names)!r}")
        found.add(name)
    return found


def read_entries(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def name_finder(names: Iterable[str]) -> Callable[[str], str | None]:
    """A function that gives the view that `cam00`, `cam00.png` or `images/cam00.png` means."""
    known = {composed(name): name for name in names}

    def find(entry: str) -> str | None:
        parts = without_extension(Path(forward_slashes(composed(entry)))).parts
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((known[tail] for tail in tails if tail in known), None)

    return find
