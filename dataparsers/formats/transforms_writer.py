"""Writes a capture's `transforms.json`."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dataparsers.capture.distortion import RADIAL_TANGENTIAL, Distortion
from dataparsers.capture.points import write_ply
from dataparsers.formats.transforms import EXACT_TRANSLATION
from dataparsers.formats.transforms_clips import Entry
from splatcore.cameras.camera import FLIP_GL, Camera
from splatcore.cameras.photo import Points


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
