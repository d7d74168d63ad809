"""Matches masks and mattes with the cameras and the frames that they are named after."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dataparsers.files.inventory import MASK_AFFIX, MASK_FOLDER, Inventory, is_media_folder, key_of
from dataparsers.files.numbering import Frames
from dataparsers.files.paths import folded, is_image, is_video, without_extension

NUMBERED = re.compile(r"(.*?)[_. -]*(?:frame)?[_. -]*(\d+)")
REDUCED = re.compile(r"(?i)(^|/)masks_(2|4|8|16)/")
Key = tuple[str, ...]


@dataclass
class Companions:
    """One camera's masks or mattes."""

    fixed: list[Path] = field(default_factory=list)
    frames: dict[int, Path] = field(default_factory=dict)


def match_companions(
    files: Iterable[Path], base: Path, root: Path, cameras: Mapping[str, tuple[Frames, int]]
) -> dict[str, Companions]:
    """Share out the files below `base` among cameras, each of which is given as its files and its count of frames.

    A file's path, less all that marks it as a mask, must be the end of one camera's or one frame's path.
    """
    found = {name: Companions() for name in cameras}
    if not (files := [*filter(is_image, files)]):
        return found
    owners: dict[Key, set[tuple[str, int | None]]] = defaultdict(set)
    for name, (own, _) in cameras.items():
        paths: list[tuple[Path, int | None]] = [(Path(name), None)]
        for frame, file in enumerate(own):
            if file and file.is_relative_to(root):
                paths.append((file.relative_to(root), frame if len(own) > 1 and is_image(file) else None))
        for path, number in paths:
            for start in range(len(key := key_of(path))):
                owners[key[start:]].add((name, number))

    def owner(key: Key) -> tuple[str, int | None] | None:
        options = owners.get(key, set())
        options = {option for option in options if option[1] is None} or options
        return next(iter(options)) if len(options) == 1 else None

    numbered: dict[str, dict[int, Path]] = defaultdict(dict)
    for file in files:
        folders = [folded(part) for part in file.parent.relative_to(base).parts]
        place = tuple(part for part in folders if not (MASK_FOLDER.fullmatch(part) or is_media_folder(part)))
        # COLMAP and RealityScan name a mask after the whole file name, as in photo.jpg.png and photo.jpg.mask.png.
        whole, bare = (
            without_extension(Path(s)).name for s in (folded(file.stem), MASK_AFFIX.sub("", folded(file.stem)))
        )
        if match := owner((*place, whole)) or owner((*place, bare) if bare else place):
            if match[1] is None:
                found[match[0]].fixed.append(file)
            else:
                found[match[0]].frames.setdefault(match[1], file)
        elif not bare:
            for name, (own, _) in cameras.items():
                inside = not place or any(each.is_relative_to(file.parent) for each in filter(None, own))
                found[name].fixed += [file] * inside
        elif (parts := NUMBERED.fullmatch(bare)) and (match := owner(place) or owner((*place, parts[1]))):
            numbered[match[0]][int(parts[2])] = file
    for name, by_number in numbered.items():
        found[name].frames |= _by_frame(by_number, *cameras[name])
    return found


def _by_frame(files: Mapping[int, Path], frames: Frames, count: int) -> dict[int, Path]:
    """Place numbered files: in order if there is one for every frame, and otherwise by the frames' own numbers."""
    if len(files) == count > 1:
        return dict(enumerate(files[number] for number in sorted(files)))
    if frames[0] and is_video(frames[0]):
        return {number: file for number, file in files.items() if number < count}
    numbers = {
        int(own[2]): frame for frame, file in enumerate(frames) if file and (own := NUMBERED.fullmatch(file.stem))
    }
    return {numbers[number]: file for number, file in files.items() if number in numbers and len(numbers) > 1}


def match_masks(inventory: Inventory, cameras: Mapping[str, tuple[Frames, int]]) -> dict[str, Companions]:
    """Share out a capture's masks. nerfstudio's reduced copies, as in `masks_2`, serve only if there are no others."""
    root = inventory.root
    whole = [file for file in inventory.masks if not REDUCED.search(file.relative_to(root).as_posix())]
    return match_companions(whole or inventory.masks, root, root, cameras)
