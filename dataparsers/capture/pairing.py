"""Pairs a calibration's shots with the footage in its folder, for every layout."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import av
import numpy as np
from scipy.spatial import KDTree

from dataparsers.capture.calibration import Calibration, Shot
from dataparsers.files.inventory import Inventory
from dataparsers.files.limits import check_cameras
from dataparsers.files.matching import listing, match_names
from dataparsers.files.paths import UNREADABLE, folded, is_image, natural_order, reading
from dataparsers.files.tracks import ANYWHERE, Arrangement, Track, alike, arrangements, track_at

# How far the poses of one fixed camera's frames may differ: as a share of the way to the next camera, and in radians.
FIXED_SHIFT, FIXED_TURN = 0.05, 0.02
CAMERA_NUMBER, MOMENT = re.compile(r"(?i)cam(?:era)?[_ -]?(\d+)"), re.compile(r"(?i)(frame|colmap|time|t)[_ -]?\d+")
LIVE_PHOTO = "com.apple.quicktime.content.identifier"


@dataclass(frozen=True)
class Pairing:
    shots: dict[Track, list[Shot]]
    """Each camera's shots. There are several where its frames were posed one by one, and the first is the typical."""
    notes: list[str] = field(default_factory=list)


def pairings(calibration: Calibration, inventory: Inventory) -> list[Pairing]:
    """Return how the shots go with the footage. There is a second way only where the pictures must decide."""
    shots = calibration.shots
    check_cameras(len(shots))
    if calibration.naming == "order":
        return _in_order(shots, inventory)
    paths = [shot.files[0] or Path() for shot in shots if shot.files]
    present = [path.exists() for path in paths]
    if any(shot.clip for shot in shots) or (any(present) and not all(map(is_image, paths))):
        return [_as_named(shots)]
    exact = calibration.naming == "paths" and any(present)
    found = _by_name(calibration, inventory, clips_only=exact, required=not (exact or (paths and all(present))))
    return [found or _as_named(shots)]


def _as_named(shots: Sequence[Shot]) -> Pairing:
    """Take the paths that the calibration gives. A video's later chapters join it, unless they have other poses."""
    tracks = [
        track_at(first) if not shot.clip and (first := shot.files[0]) else Track(Path(shot.name), ()) for shot in shots
    ]
    later = {file: track for track in tracks for file in track.files[1:]}
    if joined := _fixed(shots, [later.get(track.path, track) for track in tracks]):
        return Pairing(joined)
    return Pairing({replace(track, files=(track.path,)): [shot] for shot, track in zip(shots, tracks, strict=True)})


def _by_name(calibration: Calibration, inventory: Inventory, *, clips_only: bool, required: bool) -> Pairing | None:
    shots, root, cameras = calibration.shots, inventory.root, "cameras" in calibration.naming
    names, partial = [shot.name for shot in shots], calibration.naming == "some cameras"
    if cameras and len(set(names)) < len(names):
        raise ValueError(f"several cameras are named {max(names, key=names.count)}")
    options = [each for each in arrangements(inventory) if not clips_only or (each.usual and each.kind != "image")]
    options.sort(key=lambda each: (not each.usual, each.kind == "image", folded(each.home) != calibration.home))
    nearest: tuple[int, Arrangement, list[str]] | None = None
    lost = None
    for index, option in enumerate(options):
        # A rig that has lost a video must not be read as the stills beside it.
        if lost and option.kind == "image":
            break
        tracks = match_names(names, option, root, cameras=cameras)
        missing = [name for name, track in zip(names, tracks, strict=True) if track is None]
        found = len(names) - len(missing)
        if not found or (fixed := _fixed(shots, tracks)) is None or _is_no_rig(option, fixed, inventory):
            continue
        if missing and not partial:
            nearest = max(nearest or (0, option, missing), (found, option, missing), key=lambda each: each[0])
            if option.kind != "image" and option.usual and found > len(missing):
                lost = lost or _lacking(calibration, root, option, missing)
            continue
        if option.kind == "folder of videos":
            track = next(iter(fixed))
            raise ValueError(f"{track.path} holds several videos ({listing([f.name for f in track.files])}); keep one")
        for other in [] if option.usual else options[index + 1 :]:
            rival = other.kind == option.kind and other.home not in (option.home, ANYWHERE)
            if rival and match_names(names, other, root, cameras=cameras).count(None) == len(missing):
                raise ValueError(f"its pictures may be those in {option.home} or in {other.home}; move one folder away")
        return Pairing(fixed, [f"Left out, for they have a pose but no video: {listing(missing)}."] * bool(missing))
    if lost:
        raise lost
    if not required:
        return None
    if nearest:
        raise _lacking(calibration, root, *nearest[1:])
    for option in sorted(options, key=_counts_moments) if calibration.naming == "cameras" else ():
        if option.usual and option.kind != "folder of videos" and len(option.tracks) == len(shots):
            ordered = zip(option.tracks, sorted(shots, key=lambda shot: natural_order(shot.name)), strict=True)
            paired = {track: [shot] for track, shot in ordered}
            pairs = ", ".join(f"{shot.name} is {track.path.name}" for track, (shot,) in paired.items())
            return Pairing(paired, [f"No file is named after a camera, so they are paired in order: {pairs}."])
    raise _nothing_found(inventory, listing(names, 3))


def _fixed(shots: Sequence[Shot], tracks: Sequence[Track | None]) -> dict[Track, list[Shot]] | None:
    """Group shots by their tracks. Returns None if any track's poses differ, for then it is not one fixed camera."""
    groups: dict[Track, list[Shot]] = defaultdict(list)
    for shot, track in zip(shots, tracks, strict=True):
        if track:
            groups[track].append(shot)
    if all(len(own) == 1 for own in groups.values()):
        return dict(groups)
    centres = [np.array([shot.camera.centre for shot in own]) for own in groups.values()]
    middles = np.array([np.median(own, 0) for own in centres])
    apart = KDTree(middles).query(middles, [2])[0][:, 0] if len(groups) > 1 else [0.0]
    for own, places, middle, neighbour in zip(groups.values(), centres, middles, apart, strict=True):
        shifts = np.linalg.norm(places - middle, axis=1)
        own.insert(0, own.pop(int(shifts.argmin())))
        turns = [np.linalg.norm(shot.camera.rotation - own[0].camera.rotation) / 2**0.5 for shot in own]
        if np.quantile(shifts, 0.9) > FIXED_SHIFT * neighbour or np.quantile(turns, 0.9) > FIXED_TURN:
            return None
    return dict(groups)


def _is_no_rig(option: Arrangement, shots: dict[Track, list[Shot]], inventory: Inventory) -> bool:
    """Say whether what looks like footage is a photo's neighbours, or the seconds that an iPhone films with it."""
    track = next(iter(shots))
    if option.kind in ("folder", "sequence"):
        return len(shots) == 1 and Path(shots[track][0].name).stem != track.path.name
    video = track.files[0]
    if (
        not option.kind.startswith("video")
        or sum(file.stem == video.stem for file in inventory.footage[video.parent]) < 2
    ):
        return False
    with reading(video, av.FFmpegError), av.open(video) as container:
        return LIVE_PHOTO in container.metadata


def _in_order(shots: Sequence[Shot], inventory: Inventory) -> list[Pairing]:
    """Pair rows with files in the order of their names as text and, where it differs, in the order of their numbers."""
    options = [each for each in arrangements(inventory) if each.usual and each.kind != "folder of videos"]
    options.sort(key=_counts_moments)
    if not options:
        raise _nothing_found(inventory, "its poses")
    for option in options:
        kept = set(alike([track.path for track in option.tracks]))
        for tracks in (option.tracks, [track for track in option.tracks if track.path in kept]):
            if len(tracks) == len(shots):
                as_text = sorted(tracks, key=lambda track: str(track.path))
                orders = [as_text] + [tracks] * (as_text != tracks)
                return [Pairing({track: [shot] for track, shot in zip(order, shots, strict=True)}) for order in orders]
        if option.kind in ("video", "folder") and len(option.tracks) > len(shots) / 2:
            break
    tracks = min([option, *options], key=lambda each: len(each.tracks) <= len(shots) / 2).tracks
    raise ValueError(
        f"it has {len(shots)} poses, but {tracks[0].path.parent} has {len(tracks)} videos or pictures "
        f"({listing([track.path.name for track in tracks])}), and they are paired in order"
    )


def _counts_moments(option: Arrangement) -> bool:
    """Say whether the names show that these tracks are moments, and what seem their frames are cameras."""
    track = option.tracks[0]
    cameras = {found[1] for label in track.labels if (found := CAMERA_NUMBER.search(label))}
    return bool(track.labels and MOMENT.fullmatch(track.path.name)) or len(cameras) > 1


def _lacking(calibration: Calibration, root: Path, option: Arrangement, missing: list[str]) -> ValueError:
    folder, kind = root / option.home.replace(ANYWHERE, "."), option.kind.split()[0]
    count = len(calibration.shots)
    return ValueError(
        f"it has {count} poses, but in {folder} there is no such {kind}, or several, for {listing(missing)}"
    )


def _nothing_found(inventory: Inventory, names: str) -> ValueError:
    if file := next(iter(inventory.unreadable), None):
        return ValueError(f"{file} cannot be read: {UNREADABLE[file.suffix.lower()]}")
    return ValueError(f"no image, video or folder of frames for {names} is under {inventory.root}")
