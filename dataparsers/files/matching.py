"""Find the videos, folders of frames or images that a calibration's names stand for."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from dataparsers.files.limits import check_cameras
from dataparsers.files.paths import (
    composed,
    entries,
    forward_slashes,
    is_absolute,
    is_image,
    is_video,
    natural_order,
    without_extension,
)

MEDIA_FOLDERS = ("videos", "frames", "images", "imgs", "videos-raw", ".")
# Moving pictures come first, because a rig often keeps the stills that its cameras were solved from.
MEDIA_KINDS: dict[str, Callable[[Path], bool]] = {"video": is_video, "folder": Path.is_dir, "image": is_image}
NOT_A_CAMERA = re.compile(r"(images|imgs|frames|videos|masks?|depths?)(_\d+)?|sparse|seg|calibration", re.IGNORECASE)


def find_media(
    root: Path, references: Sequence[str], kinds: Iterable[str] = MEDIA_KINDS, folders: Sequence[str] = MEDIA_FOLDERS
) -> list[Path]:
    """What each file name stands for, by its stem. All are of one kind, so a lost video never becomes a still."""
    check_cameras(len(references))
    images = [Path(forward_slashes(reference)) for reference in references]
    if all(map(is_absolute, references)) and not images[0].exists():
        shared = os.path.commonprefix([image.parent.parts for image in images])
        images, folders = [Path(*image.parts[len(shared) :]) for image in images], (*folders, *shared[1:][-1:])
    stems = [without_extension(image) for image in images]
    # A rig solved from its first frames lists cam00/0000.png, cam01/0000.png and so on.
    one_per_folder = len({image.parent for image in images}) == len(images) > 1
    for kind in kinds:
        for names in [stems] + [[image.parent for image in images]] * (one_per_folder and kind != "image"):
            for folder in folders:
                wanted = [Path(os.path.normpath(root / folder / name)) for name in names]
                present = [path for parent in {path.parent for path in wanted} for path in entries(parent)]
                by_stem = {composed(without_extension(path)): path for path in present if MEDIA_KINDS[kind](path)}
                missing = [path for path in wanted if composed(path) not in by_stem]
                if not missing:
                    return [by_stem[composed(path)] for path in wanted]
                if len(missing) < len(wanted):
                    raise ValueError(f"there is a pose for {missing[0]}, but no such {kind} exists")
    raise nothing_found(root, str(images[0]), folders)


def find_images(root: Path, references: Sequence[str], *other_folders: str) -> list[Path]:
    return find_media(root, references, ["image"], (*MEDIA_FOLDERS, *other_folders))


def nothing_found(root: Path, name: str, folders: Sequence[str] = MEDIA_FOLDERS) -> ValueError:
    places = ", ".join(f"{folder}/" for folder in folders)
    return ValueError(f"no image, video or folder of frames for {name}; looked in {places} under {root}")


def list_media(root: Path, kinds: Iterable[str] = MEDIA_KINDS, folders: Sequence[str] = MEDIA_FOLDERS) -> list[Path]:
    """One video, folder of frames or image for each camera, in natural order, where no calibration names the files."""
    for kind in kinds:
        for folder in folders:
            found = [path for path in entries(root / folder) if MEDIA_KINDS[kind](path)]
            found = [path for path in found if not NOT_A_CAMERA.fullmatch(without_extension(path).name)]
            if found := [path for path in found if kind != "folder" or any(map(is_image, entries(path)))]:
                return found
    return []


def match_cameras(
    root: Path, names: Sequence[str], folders: Sequence[str] = MEDIA_FOLDERS, *, partial: bool = False
) -> tuple[dict[str, Path], list[str]]:
    """Each camera's media, and notes on what was left out. Only a `partial` capture may lack some cameras' media.

    A name is a file's stem, or else one of them contains the other: `int_cam01_img` and `cam01`, `A` and `take-camA`.
    """
    check_cameras(len(names))
    if len(set(names)) < len(names):
        raise ValueError(f"several cameras are named {max(names, key=names.count)}")
    listings = [files for kind in MEDIA_KINDS for folder in folders if (files := list_media(root, [kind], [folder]))]
    if not listings:
        raise nothing_found(root, names[0], folders)
    options = ((files, pair_up(names, files)) for files in listings)
    files, found = next((option for option in options if option[1]), (listings[0], {}))
    notes = []
    if not found and len(files) == len(names) and not partial:
        found = dict(zip(sorted(names, key=natural_order), files, strict=True))
        pairs = ", ".join(f"{name} is {file.name}" for name, file in found.items())
        notes.append(f"No file is named after a camera, so they are paired in order: {pairs}.")
    if missing := [name for name in names if name not in found]:
        if not (partial and found):
            raise ValueError(
                f"it has {len(names)} poses, but {files[0].parent} has no video or pictures for {listing(missing)}"
            )
        notes.append(f"Left out, for they have a pose but no video: {listing(missing)}.")
    return found, notes + without_pose([file.name for file in files if file not in found.values()])


def pair_up(names: Sequence[str], files: Sequence[Path]) -> dict[str, Path]:
    stems = {composed(without_extension(file).name): file for file in files}
    exact = {name: stems[stem] for name in names if (stem := composed(name).strip()) in stems}
    if exact:
        return exact
    spelled = {file: words(stem) for stem, file in stems.items()}
    similar = {}
    for name in names:
        own = words(composed(name))
        candidates = [file for file, other in spelled.items() if own in other or other in own]
        if len(candidates) == 1:
            similar[name] = candidates[0]
    return similar if len(set(similar.values())) == len(similar) else {}


def words(name: str) -> str:
    """`take-camA_01` as " take cam a 1 ", so that containment respects words and numbers."""
    parts = re.findall(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", name)
    return f" {' '.join(str(int(part)) if part.isdecimal() else part.lower() for part in parts)} "


def without_pose(names: Sequence[str]) -> list[str]:
    return [f"Left out, for they have no pose: {listing(names)}."] if names else []


def listing(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
