"""nerfstudio's `transforms.json`, where a frame names an image, a video or a folder, or has a `time`."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dataparsers.capture.calibration import Calibration, camera_to_world, rigid_pose
from dataparsers.capture.capture import View
from dataparsers.capture.depths import MILLIMETRE, Depths
from dataparsers.capture.distortion import RADIAL_TANGENTIAL, Distortion
from dataparsers.capture.points import read_ply, write_ply
from dataparsers.capture.splits import apply_split
from dataparsers.files.limits import check_cameras
from dataparsers.files.paths import locate, read_json, reading, view_names
from dataparsers.media.images import ImageSequence
from dataparsers.media.source import Media, open_media
from splatcore.cameras.camera import FLIP_GL, Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Points

Entry = dict[str, Any]
"""An entry of `frames` on top of the file's global values, with `file_path` as a full path."""

PINHOLE_MODELS = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV")
DISTORTION_PARAMS = ("k1", "k2", "k3", "k4", "p1", "p2")
# Poses that agree to this many decimals belong to one fixed camera.
POSE_DECIMALS = 6
EXACT_TRANSLATION = "world_to_camera_translation"  # Our own key. It counts only where it agrees with the matrix.


def read(root: Path, marker: Path) -> Calibration:
    content = read_json(marker)
    records = [{**content, **frame, "file_path": locate(root, frame["file_path"])} for frame in content["frames"]]
    if not records:
        raise ValueError("`frames` is empty")
    timed = len({record.get("time") for record in records}) > 1
    tracks = group_by_camera(records) if timed else [[record] for record in records]
    check_cameras(len(tracks))
    names = track_names(tracks) if timed else view_names([record["file_path"] for record in records])
    views = [read_view(root, name, track) for name, track in zip(names, tracks, strict=True)]

    owners = {record["file_path"]: name for name, track in zip(names, tracks, strict=True) for record in track}
    train = listed_views(root, content.get("train_filenames"), owners)
    test = listed_views(root, content.get("test_filenames") or content.get("val_filenames"), owners)
    cloud = content.get("ply_file_path")
    points = read_ply(locate(root, cloud)) if cloud else None
    return Calibration(marker, apply_split(views, train, test), points, has_split=train is not None)


def read_view(root: Path, name: str, track: list[Entry]) -> View:
    first = track[0]
    files = tuple(record["file_path"] for record in track)
    media = open_media(files[0]) if len(files) == 1 else ImageSequence(files)
    if isinstance(media, ImageSequence) and "fps" in first:
        if not 0 < float(first["fps"]) < math.inf:
            raise ValueError("`fps` must be a positive number")
        media = ImageSequence(media.files, float(first["fps"]))
    lens, distortion = read_lens(first, media)
    if any(
        (read_lens(record, media), record.get("mask_path")) != ((lens, distortion), first.get("mask_path"))
        for record in track[1:]
    ):
        raise ValueError(f"the lens or mask of {name} changes over time; each camera must keep one")
    masks = (locate(root, first["mask_path"]),) if first.get("mask_path") else ()
    camera = camera_to_world(lens, first["transform_matrix"], name, opengl=True)
    # Inverting a pose twice changes its last bits, and a fit would then not repeat exactly.
    exact = np.array(first.get(EXACT_TRANSLATION, camera.translation), float).reshape(3)
    if np.linalg.norm(exact - camera.translation) <= 1e-12 * np.linalg.norm(exact):
        camera = replace(camera, translation=exact)
    return View(name, camera, media, distortion=distortion, mask_files=masks, depths=read_depths(root, track))


def read_depths(root: Path, track: list[Entry]) -> Depths | None:
    named = {frame: record["depth_file_path"] for frame, record in enumerate(track) if record.get("depth_file_path")}
    files = {frame: locate(root, name) for frame, name in named.items()}
    unit = float(track[0].get("depth_unit_scale_factor", MILLIMETRE))
    if not 0 < unit < math.inf:
        raise ValueError("`depth_unit_scale_factor` must be a positive number")
    for file in files.values():
        with reading(file):
            file.stat()
    return Depths(files, unit) if files else None


def read_lens(record: Entry, media: Media) -> tuple[Lens, Distortion | None]:
    model = record.get("camera_model", "OPENCV_FISHEYE" if record.get("is_fisheye") else "OPENCV")
    if model not in (*PINHOLE_MODELS, "OPENCV_FISHEYE", "EQUIRECTANGULAR"):
        raise ValueError(f"the camera model {model} is not supported")
    values = record | dict(zip(DISTORTION_PARAMS, record.get("distortion_params", ()), strict=False))
    distortion = Distortion.named(values, fisheye=model == "OPENCV_FISHEYE")
    if model == "EQUIRECTANGULAR":
        if distortion:
            raise ValueError("an EQUIRECTANGULAR camera cannot have lens distortion")
        return Lens.panorama(int(record.get("w", media.size[0])), int(record.get("h", media.size[1]))), None
    # nerfstudio multiplies r⁸ by k4, where OpenCV divides by it, and files do not say which they mean.
    if model in PINHOLE_MODELS and values.get("k4"):
        raise ValueError(f"k4 is supported for OPENCV_FISHEYE, but not for {model}")
    fx, fy, cx, cy = (float(record[key]) for key in ("fl_x", "fl_y", "cx", "cy"))
    return Lens("pinhole", int(record["w"]), int(record["h"]), fx, fy, cx, cy), distortion


def group_by_camera(records: list[Entry]) -> list[list[Entry]]:
    """Each fixed camera's frames in order of time."""
    tracks = defaultdict(list)
    for record in sorted(records, key=lambda record: float(record["time"])):
        pose = rigid_pose(record["transform_matrix"], record["file_path"].name)
        tracks[tuple(pose.round(POSE_DECIMALS).flat)].append(record)
    times = sorted({float(record["time"]) for record in records})
    for track in tracks.values():
        if [float(record["time"]) for record in track] != times[: len(track)]:
            raise ValueError(
                f"the pose of {track[0]['file_path'].name} does not occur once at every `time`; "
                "cameras must be fixed and share their times"
            )
    return list(tracks.values())


def track_names(tracks: list[list[Entry]]) -> list[str]:
    """Cameras are named after their folders (cam00/0001.png), or else their files (0001/cam00.png, cam00_0001.png)."""
    folders = [{record["file_path"].parent for record in track} for track in tracks]
    if len(set.union(*folders)) == len(tracks) and all(len(own) == 1 for own in folders):
        return view_names([own.pop() for own in folders])
    names = []
    for track in tracks:
        stems = [record["file_path"].stem for record in track]
        shared = os.path.commonprefix(stems)
        names.append(shared if shared == stems[-1] else shared.rstrip("0123456789").rstrip("_-. ") or stems[0])
    return names


def listed_views(root: Path, files: list[str] | None, owners: dict[Path, str]) -> set[str] | None:
    if not files:
        return None
    for file in files:
        if locate(root, file) not in owners:
            raise ValueError(f"{file!r} is listed in a split, but is no frame's `file_path`")
    return {owners[locate(root, file)] for file in files}


def write_calibration(folder: Path, entries: Sequence[Entry], points: Points | None = None) -> None:
    """Write `transforms.json` and any points. What all entries share goes at the top, where other tools look."""
    own = ("file_path", "transform_matrix", EXACT_TRANSLATION)
    shared = {
        key: value
        for key, value in entries[0].items()
        if key not in own and all(entry.get(key) == value for entry in entries)
    }
    frames = [{key: value for key, value in entry.items() if key not in shared} for entry in entries]
    if points is not None:
        write_ply(folder / shared.setdefault("ply_file_path", "points.ply"), points)
    (folder / "transforms.json").write_text(json.dumps({**shared, "frames": frames}, indent=1))


def entry_of(file: str, camera: Camera, distortion: Distortion | None = None) -> Entry:
    """Describe a pinhole or a panorama, and the file that holds its pictures."""
    lens, pose = camera.lens, np.eye(4)
    pose[:3, :3], pose[:3, 3] = camera.rotation.T @ FLIP_GL, camera.centre
    fx, fy = (lens.width / 2, lens.height) if lens.panoramic else (lens.fx, lens.fy)
    terms = zip(RADIAL_TANGENTIAL, distortion.coefficients if distortion else (), strict=False)
    intrinsics = {"fl_x": fx, "fl_y": fy, "cx": lens.cx, "cy": lens.cy}
    return {
        "file_path": file,
        "camera_model": "EQUIRECTANGULAR" if lens.panoramic else "OPENCV",
        "w": int(lens.width),
        "h": int(lens.height),
        **{key: float(value) for key, value in intrinsics.items()},
        **{key: value for key, value in terms if value},
        "transform_matrix": pose.tolist(),
    }
