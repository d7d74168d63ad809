"""What both `prepare` commands share: their two folders, and the capture that they write."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from dataparsers.capture.capture import View
from dataparsers.capture.checks import check_masks
from dataparsers.capture.footage import find_footage, list_source
from dataparsers.capture.left_out import left_out
from dataparsers.capture.splits import SPLIT_FILES, read_names
from dataparsers.files.limits import check_cameras
from dataparsers.files.mask_names import match_masks
from dataparsers.files.paths import child, entries, reading, view_names
from dataparsers.formats.transforms_writer import entry_of, write_calibration
from dataparsers.media.source import Media
from dataparsers.prepare.solve import Solution
from splatcore.errors import InputError
from splatcore.io.output import staged


class Source:
    """The footage, and the masks and split files beside it."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.folder = self.path if self.path.is_dir() else self.path.parent
        with reading(self.path):
            self.path.stat()
            inventory = list_source(self.path)
            self.tracks = find_footage(inventory)
            self.files = [track.files[0] for track in self.tracks]
            if not self.files:
                raise ValueError("it holds no videos or photos")
            check_cameras(len(self.files))
            self.names = view_names(self.files)
            if len(set(self.names)) < len(self.names):
                raise ValueError(f"several files are named {max(self.names, key=self.names.count)}")
        masks = match_masks(inventory, {n: (track.files, 1) for n, track in zip(self.names, self.tracks, strict=True)})
        self.masks = {name: tuple(own.fixed) for name, own in masks.items()}
        used = {file for own in (*self.masks.values(), *(track.files for track in self.tracks)) for file in own}
        self.notes = left_out(inventory, used, "they are not the footage that is solved") * self.path.is_dir()
        lists = SPLIT_FILES if len(self.files) > 1 else ()
        self.splits = {file: read_names(child(self.folder, file), self.names) for file in lists}

    def check_masks(self, media: Sequence[Media]) -> None:
        for name, own in zip(self.names, media, strict=True):
            check_masks(self.masks[name], own, name)


@contextmanager
def new_capture(source: Source, out: Path) -> Iterator[Path]:
    """A folder whose contents move into `out` once they are complete."""
    if source.path.is_dir() and out.is_relative_to(source.path):
        raise InputError(f"{out}: it lies inside the footage's folder, which is never written to")
    with reading(out):
        if out.exists() and (not out.is_dir() or entries(out)):
            raise ValueError("it exists and is not an empty folder")
        existed = out.exists()
    try:
        with staged(out) as folder:
            yield folder
    finally:
        if not existed and out.is_dir() and not any(out.iterdir()):
            out.rmdir()


def write_capture(folder: Path, source: Source, views: Sequence[View], solution: Solution) -> None:
    """Write the views and points, with the source's masks and its split of those views."""

    def named(path: Path) -> str:
        return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else str(path)

    described = [entry_of(named(view.media.path), view.camera, view.distortion) for view in views]
    write_calibration(folder, described, solution.points)
    for view in views:
        places = (f"masks/{'mask/' * depth}{view.name}" for depth in count())
        for mask in view.mask_files:
            shared = mask.parent == source.folder and mask.stem.lower() == "mask"
            target = folder / (mask.name if shared else next(places) + mask.suffix)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(mask, target)
    for file, listed in source.splits.items():
        if kept := [view.name for view in views if view.name in (listed or ())]:
            (folder / file).write_text("".join(f"{name}\n" for name in kept), "utf-8")


def report(method: str, out: Path, inputs: Sequence[str], solution: Solution, notes: Sequence[str]) -> None:
    for note in notes:
        print(note)
    print(f"Registered {len(solution.cameras)} of {len(inputs)}, with a mean error of {solution.error:.2f} pixels.")
    if failed := [name for index, name in enumerate(inputs) if index not in solution.cameras]:
        print(f"Failed to register, and left out: {', '.join(failed)}")
    print(f"Next: ns-train {method} --data {shlex.quote(str(out))}")
