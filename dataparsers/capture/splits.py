"""Which views are held out."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from dataparsers.capture.capture import Split, View
from dataparsers.files.matching import listing
from dataparsers.files.paths import child, composed, folded, forward_slashes, read_text, reading, without_extension
from splatcore.errors import InputError

SPLIT_FILES = ("train.txt", "test.txt")
MIN_VIEWS_TO_SPLIT = 4
STILLS_PER_TEST = 8


def split_names(names: set[str], train: set[str] | None, test: set[str] | None) -> dict[str, Split]:
    """Return each name's split. With one list, the other names form the other split. With both, they are left out."""
    if train is None:
        train = names - (test or set())
    if test is None:
        test = names - train
    if train & test:
        raise ValueError(f"{min(train & test)} is listed both for training and for testing")
    if not train:
        raise ValueError("no view is left for training")
    return {name: "test" if name in test else "train" for name in train | test}


def apply_split(views: list[View], train: set[str] | None, test: set[str] | None) -> list[View]:
    splits = split_names({view.name for view in views}, train, test)
    return [replace(view, split=splits[view.name]) for view in views if view.name in splits]


def has_split_files(root: Path) -> bool:
    return any(child(root, name).exists() for name in SPLIT_FILES)


def apply_split_files(root: Path, views: list[View]) -> tuple[list[View], list[str]]:
    """Let `train.txt` and `test.txt` replace whatever split the layout has. Returns the views, and notes."""
    files, names = [child(root, name) for name in SPLIT_FILES], [view.name for view in views]
    train, test = (read_names(file, names) for file in files)
    if train is None and test is None:
        return views, []
    with reading(files[0] if test is None else files[1]):
        views = apply_split(views, train, test)
    unlisted = sorted({*names} - {view.name for view in views})
    return views, [f"Left out, for neither train.txt nor test.txt lists them: {listing(unlisted)}."] * bool(unlisted)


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
    known = {folded(name): name for name in known.values()} | known

    def find(entry: str) -> str | None:
        parts = without_extension(Path(forward_slashes(composed(entry)))).parts
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((known[form] for tail in tails for form in (tail, folded(tail)) if form in known), None)

    return find
