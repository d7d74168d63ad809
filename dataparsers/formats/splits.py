"""Which views are held out."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from dataparsers.formats.capture import View
from dataparsers.formats.files import forward_slashes, reading, without_extension


def apply_split(views: list[View], train: set[str] | None, test: set[str] | None) -> list[View]:
    """With one list of names, the other views form the other split. With both, they are left out."""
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


def apply_split_files(root: Path, views: list[View]) -> list[View]:
    """Let `train.txt` and `test.txt` replace whatever split the layout has."""
    files = [root / "train.txt", root / "test.txt"]
    train, test = (read_names(file, {view.name for view in views}) for file in files)
    if train is None and test is None:
        return views
    with reading(files[0] if test is None else files[1]):
        return apply_split(views, train, test)


def read_names(path: Path, names: Collection[str]) -> set[str] | None:
    if not path.exists():
        return None
    with reading(path):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        return {matching_name(line.strip(), names) for line in lines if line.strip()}


def matching_name(entry: str, names: Collection[str]) -> str:
    """The view that `cam00`, `cam00.png` or `images/cam00.png` means."""
    parts = without_extension(Path(forward_slashes(entry))).parts
    for start in range(len(parts)):
        if (name := "/".join(parts[start:])) in names:
            return name
    raise ValueError(f"{entry!r} matches no view; views have names such as {min(names)!r}")
