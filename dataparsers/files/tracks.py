"""The ways in which a folder's files may be the pictures of several cameras."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dataparsers.files.inventory import MEDIA_FOLDERS, Inventory, is_media_folder
from dataparsers.files.paths import entries, folded, is_image, is_video, natural_order, without_extension

Kind = Literal["video", "video file", "folder of videos", "folder", "sequence", "image"]
DIGITS = re.compile(r"\d+")
# GX010042 is followed by GX020042 and, on older models, GOPR0042 by GP010042.
CHAPTER = re.compile(r"(?:(g[xhsp])(\d\d)|gopr)(\d{4})")
ANYWHERE = "*"


@dataclass(frozen=True, eq=False)
class Track:
    """One camera's files: the chapters of a video, the frames of a clip, or a still."""

    path: Path
    """Names the camera. It does not exist where frames are told apart by their names, or by their folders."""
    files: tuple[Path, ...]
    labels: tuple[str, ...] = ()
    """For each frame of a clip, the text that holds its number."""


@dataclass(frozen=True)
class Arrangement:
    kind: Kind
    tracks: list[Track]
    home: str
    """The capture's folder as ".", a folder in it, or ANYWHERE."""

    @property
    def usual(self) -> bool:
        return self.home == "." or is_media_folder(self.home)


def arrangements(inventory: Inventory) -> Iterator[Arrangement]:
    """Yield the likeliest first. Moving pictures precede stills, since a rig keeps those that it was solved from."""
    unusual = []
    for kind, tracks in _tracks(inventory):
        homes = defaultdict(list)
        for track in tracks:
            *folders, _ = track.path.relative_to(inventory.root).parts
            homes[folders[0] if folders else "."].append(track)
        found = [Arrangement(kind, homes[home], home) for home in sorted(homes, key=preference)]
        yield from (each for each in found if each.usual)
        unusual += (rest := [each for each in found if not each.usual])
        if len(rest) > 1:
            unusual.append(Arrangement(kind, [track for each in rest for track in each.tracks], ANYWHERE))
    yield from unusual


def preference(folder: str) -> tuple[int, list[str | int]]:
    return (*MEDIA_FOLDERS, folded(folder)).index(folded(folder)), natural_order(folder)


def _tracks(inventory: Inventory) -> Iterator[tuple[Kind, Iterable[Track]]]:
    root, folders = inventory.root, inventory.footage.items()
    videos = {folder: films for folder, files in folders if (films := chaptered([*filter(is_video, files)]))}
    pictures = {folder: stills for folder, files in folders if (stills := [*filter(is_image, files)])}
    owners = {folder: owner for folder in inventory.footage if (owner := _camera_folder(folder, root))}
    alone, several = [], []
    for folder, tracks in videos.items():
        own = [track for track in tracks if len(tracks) == 1 or folded(track.path.stem) == folded(folder.name)]
        if folder in owners and own:
            alone.append(Track(owners[folder], own[0].files))
        else:
            alone += tracks
            several += [Track(owners[folder], tuple(track.path for track in tracks))] if folder in owners else []
    yield "video", alone
    yield "video file", (Track(file, (file,)) for own in videos.values() for track in own for file in track.files)
    yield "folder of videos", several
    filmed = {owners.get(folder) for folder in videos}
    framed = sorted(owners.keys() & pictures.keys(), key=lambda folder: preference(folder.name), reverse=True)
    chosen = {owners[folder]: folder for folder in framed if owners[folder] not in filmed}
    yield "folder", (frames_in(owner, pictures[chosen[owner]]) for owner in sorted(chosen, key=_in_order))
    for run in (-1, 0):
        yield "sequence", (track for files in pictures.values() for track in _by_name(files, run))
    yield from (("sequence", tracks) for tracks in _by_moment(root, pictures))
    yield "image", (Track(file, (file,)) for files in pictures.values() for file in files)


def _in_order(path: Path) -> list[str | int]:
    return natural_order(str(path))


def _camera_folder(folder: Path, root: Path) -> Path | None:
    """Return the folder that is named after a camera: `cam00` for `cam00/images`, and none for `images`."""
    while folder != root and is_media_folder(folder.name):
        folder = folder.parent
    return None if folder == root else folder


def chaptered(videos: Sequence[Path]) -> list[Track]:
    """Return a track for each video, or for each run of a GoPro's chapters."""
    recordings: dict[object, list[tuple[int, Path]]] = defaultdict(list)
    for video in videos:
        if found := CHAPTER.fullmatch(video.stem.lower()):
            recordings[found[1] or "gp", found[3], video.suffix.lower()].append((int(found[2] or 0), video))
        else:
            recordings[video].append((0, video))
    tracks = []
    for chapters in recordings.values():
        numbers, files = zip(*sorted(chapters), strict=True)
        if numbers[-1] - numbers[0] >= len(numbers):
            raise ValueError(f"a chapter is missing between {files[0]} and {files[-1].name}")
        tracks.append(Track(files[0], files))
    return tracks


def track_at(path: Path) -> Track:
    """Return the track of a file or folder that is named outright."""
    if path.is_dir():
        files = Inventory.of(path, depth=0).footage.get(path, [])
        if len(videos := chaptered([*filter(is_video, files)])) == 1:
            return Track(path, videos[0].files)
        if videos or not files:
            raise ValueError(f"{path} holds {'several videos; name one' if videos else 'no images'}")
        return frames_in(path, files)
    if is_video(path) and CHAPTER.fullmatch(path.stem.lower()):
        siblings = [file for file in entries(path.parent) if is_video(file) and file.stem[-4:] == path.stem[-4:]]
        return next((track for track in chaptered(siblings) if track.path == path), Track(path, (path,)))
    return Track(path, (path,))


def alike(paths: Sequence[Path]) -> list[Path]:
    """Return the paths whose names differ only in their numbers, if most do. So a plot or a copy is no frame."""
    shapes = [DIGITS.sub("0", folded(without_extension(path).name)) for path in paths]
    usual, count = Counter(shapes).most_common(1)[0]
    return [path for path, shape in zip(paths, shapes, strict=True) if shape == usual or count <= len(paths) / 2]


def frames_in(path: Path, files: Sequence[Path]) -> Track:
    frames = alike(files)
    return Track(path, tuple(frames), tuple(frame.stem for frame in frames))


def _by_name(files: Sequence[Path], run: int) -> Iterator[Track]:
    """Group `cam01_0003.jpg` or `0003_cam01.jpg` by camera. The frame's number is the last or the first in a name."""
    cameras = defaultdict(list)
    for file in files:
        if numbers := [*DIGITS.finditer(stem := file.stem)]:
            start, end = numbers[run].span()
            cameras[f"{stem[:start]}{stem[end:]}".strip("_-. ")].append(file)
    for name, frames in cameras.items():
        if name and len(frames) > 1 and len(cameras) > 1:
            yield Track(frames[0].with_name(name), tuple(frames), tuple(frame.stem for frame in frames))


def _by_moment(root: Path, pictures: dict[Path, list[Path]]) -> Iterator[list[Track]]:
    """Yield the tracks that run through each series of numbered folders, as in `frame0003/cam01.jpg`."""
    series = defaultdict(list)
    for folder in sorted(pictures, key=_in_order):
        parts = folder.relative_to(root).parts
        series[tuple(part if is_media_folder(part) else DIGITS.sub("0", part) for part in parts)].append(folder)
    for pattern in sorted(series, key=lambda parts: preference(parts[-1] if parts else ".")):
        cameras = defaultdict(list)
        for file in (file for folder in series[pattern] for file in pictures[folder]):
            cameras[file.stem].append(file)
        if len(series[pattern]) > 1:
            yield [
                Track(root / name, tuple(files), tuple(str(file.parent.relative_to(root)) for file in files))
                for name, files in cameras.items()
                if len(files) > 1
            ]
