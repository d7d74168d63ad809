"""Finds the track that each of a calibration's names stands for."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from os.path import commonprefix
from pathlib import Path

from dataparsers.files.inventory import key_of
from dataparsers.files.paths import composed, folded, forward_slashes, without_extension
from dataparsers.files.tracks import Arrangement, Track

MAX_COMPARISONS = 10**6  # of a name's words with a track's
Matches = list[Track | None]


def match_names(names: Sequence[str], arrangement: Arrangement, root: Path, *, cameras: bool) -> Matches:
    """Return each name's track, by the strictest rule that finds the most. The names are of files, or of `cameras`."""
    best: Matches = [None] * len(names)
    for found in _attempts([Path(forward_slashes(name.strip())) for name in names], arrangement, root, cameras):
        if found.count(None) < best.count(None):
            best = found
        if all(best):
            break
    return best


def _attempts(paths: list[Path], arrangement: Arrangement, root: Path, cameras: bool) -> Iterator[Matches]:
    tracks, moving = arrangement.tracks, arrangement.kind != "image"
    yield _by_path(paths, [(track.path, track) for track in tracks], root)
    if moving:
        stems = {key_of(path)[-1] for path in paths}
        members = [(file, track) for track in tracks for file in track.files if folded(file.stem) in stems]
        yield _by_path(paths, members, root)
        # A rig that was solved from its first frames lists cam00/0000.png, cam01/0000.png and so on.
        yield _by_path([path.parent for path in paths], [(track.path, track) for track in tracks], root)
    if (moving or cameras) and len(paths) * len(tracks) <= MAX_COMPARISONS:
        own = [words(without_extension(path).as_posix()) for path in paths]
        theirs = [words(without_extension(track.path).name) for track in tracks]
        films = arrangement.kind.startswith("video")
        # A folder that is only a number is as likely a moment as a camera.
        worded = [label if films or not "".join(label).isdecimal() else ["?"] for label in theirs]
        yield _by_words(own, worded, tracks, lambda name, label: label in name or (cameras and name in label))
        if cameras:
            # Names such as 1 and 2 also occur in the date or the take that all the files share.
            start, end = (len(commonprefix([each[::way] for each in theirs])) for way in (1, -1))
            for labels in (
                [each[start : len(each) - end] for each in theirs],
                [words(t.files[0].stem) for t in tracks],
            ):
                yield _by_words(own, labels, tracks, lambda name, label: name in label)


def _by_path(paths: Sequence[Path], known: Sequence[tuple[Path, Track]], root: Path) -> Matches:
    """Match a name with the one file whose path ends in it, or that it ends in. So a stale prefix does no harm."""
    tails, whole = defaultdict(list), defaultdict(list)
    for file, track in known:
        whole[key := key_of(file.relative_to(root))].append((file, track))
        for start in range(1, len(key)):
            tails[key[start:]].append((file, track))

    def find(path: Path) -> Track | None:
        key = key_of(path)
        options = [whole.get(key), tails.get(key), *(whole.get(key[start:]) for start in range(1, len(key)))]
        found = next(filter(None, options), [])
        found = [pair for pair in found if composed(pair[0].name) == composed(path.name)] or found
        return found[0][1] if len({without_extension(file) for file, _ in found}) == 1 else None

    return [*map(find, paths)]


def _by_words(
    names: Sequence[list[str]], labels: Sequence[list[str]], tracks: Sequence[Track], fits: Callable[[str, str], bool]
) -> Matches:
    """Match each name with the one track whose label fits it, as text with a space on both sides of every word."""
    spelled, found = [f" {' '.join(label)} " for label in labels], []
    for name in (f" {' '.join(name)} " for name in names):
        fitting = [track for track, label in zip(tracks, spelled, strict=True) if fits(name, label)]
        found.append(fitting[0] if len(fitting) == 1 else None)
    return found


def words(name: str) -> list[str]:
    """Split `take-camA_01` into take, cam, a and 1, so that containment respects words and numbers."""
    parts = re.findall(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", composed(name))
    return [str(int(part)) if part.isdecimal() else part.lower() for part in parts]


def listing(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
