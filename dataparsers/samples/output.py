"""What the samples share: aiming cameras, and describing them in nerfstudio's layout."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from dataparsers.formats.transforms_writer import entry_of, write_calibration
from dataparsers.samples.shapes import Vector
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Points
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


def describe_sample(
    out: Path, cameras: Mapping[str, Camera], test: Iterable[int], points: Points | None = None
) -> None:
    """Write `transforms.json` and `test.txt` for cameras that are keyed by their files."""
    files = list(cameras)
    (out / "test.txt").write_text("".join(f"{Path(files[index]).stem}\n" for index in test))
    write_calibration(out, [entry_of(file, camera) for file, camera in cameras.items()], points)
