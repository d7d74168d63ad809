"""Gathers the entries of `transforms.json` that have a `time` into the frames of fixed cameras."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dataparsers.capture.calibration import rigid_pose
from dataparsers.files.paths import view_names

Entry = dict[str, Any]
"""An entry of `frames` on top of the file's global values, with `file_path` as a full path."""

# Poses that agree to this many decimals belong to one fixed camera.
POSE_DECIMALS = 6


def group_by_camera(records: Sequence[Entry]) -> list[list[Entry | None]]:
    """Return each fixed camera's frames in order of time, with None where it lacks one."""
    if timeless := next((record for record in records if "time" not in record), None):
        raise ValueError(f"{timeless['name']} has no `time`, though other frames have")
    frames = {time: frame for frame, time in enumerate(sorted({record["time"] for record in records}))}
    cameras = defaultdict(list)
    for record in records:
        cameras[tuple(rigid_pose(record["transform_matrix"], record["name"]).round(POSE_DECIMALS).flat)].append(record)
    tracks = []
    for own in cameras.values():
        track = {frames[record["time"]]: record for record in own}
        if len(track) < len(own) or len(track) <= (max(track) + 1) / 2:
            raise ValueError(
                f"the pose of {own[0]['file_path'].name} does not occur once at every `time`; "
                "cameras must be fixed and share their times"
            )
        tracks.append([*map(track.get, range(max(track) + 1))])
    return tracks


def track_names(tracks: Sequence[Sequence[Path]]) -> list[str]:
    """Cameras are named after their folders (cam00/0001.png), or else their files (0001/cam00.png, cam00_0001.png)."""
    folders = [{file.parent for file in track} for track in tracks]
    if len(set.union(*folders)) == len(tracks) and all(len(own) == 1 for own in folders):
        return view_names([own.pop() for own in folders])
    names = []
    for track in tracks:
        stems = [file.stem for file in track]
        shared = os.path.commonprefix(stems)
        names.append(shared if len({*stems}) == 1 else shared.rstrip("0123456789").rstrip("_-. ") or min(stems))
    return names
