"""What the two samples share: aiming cameras, and describing them in nerfstudio's layout."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from dataparsers.formats.transforms import camera_record
from dataparsers.samples.shapes import Vector
from splatcore.camera import Camera, Lens
from splatcore.errors import InputError

MIN_CAMERAS = 5  # so that each held-out camera has a training camera on either side


def aimed(lens: Lens, centre: Vector, target: Vector) -> Camera:
    """An upright camera at `centre` that looks at `target`."""
    forward = np.subtract(target, centre)
    right = np.cross(forward, (0, 0, 1))
    rotation = np.array([right, np.cross(forward, right), forward], float)
    rotation /= np.linalg.norm(rotation, axis=1, keepdims=True)
    return Camera(lens, rotation, -rotation @ np.array(centre))


def held_out(count: int) -> tuple[int, int]:
    if count < MIN_CAMERAS:
        raise InputError(f"a sample needs at least {MIN_CAMERAS} cameras, not {count}")
    return count // 3, count - 1 - count // 3


def create_folder(out: Path, media: str) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: exists and is not an empty folder")
    (out / media).mkdir(parents=True)


def write_calibration(out: Path, cameras: Mapping[str, Camera], test: Iterable[int], **extra: str) -> None:
    """Write `transforms.json` and `test.txt` for cameras that share a lens, keyed by their files."""
    files = list(cameras)
    (out / "test.txt").write_text("".join(f"{Path(files[index]).stem}\n" for index in test))
    records = {file: camera_record(camera) for file, camera in cameras.items()}
    frames = [
        {"file_path": file, "transform_matrix": record.pop("transform_matrix")} for file, record in records.items()
    ]
    lens, intrinsics = cameras[files[0]].lens, records[files[0]]
    model = "EQUIRECTANGULAR" if lens.panoramic else "OPENCV"
    (out / "transforms.json").write_text(
        json.dumps({"camera_model": model, **intrinsics, **extra, "frames": frames}, indent=1)
    )
