"""LLFF's `poses_bounds.npy`, as N3DV and Meet Room use it: row i belongs to the i-th file, sorted as text."""

from pathlib import Path

from dataparsers.capture.calibration import Calibration, Shot, camera_to_world
from dataparsers.files.limits import check_cameras
from dataparsers.files.paths import read_array
from splatcore.cameras.lens import Lens


def read(root: Path, marker: Path) -> Calibration:
    rows = read_array(marker)
    if rows.ndim != 2 or rows.shape[1] != 17:
        raise ValueError(f"expected a row of 17 numbers for each camera, not the shape {rows.shape}")
    check_cameras(len(rows))
    shots = []
    for index, row in enumerate(rows):
        matrix, name = row[:15].reshape(3, 5).astype(float), f"row {index}"
        height, width, focal = matrix[:, 4].tolist()
        if not 0 < width * height < float("inf"):
            raise ValueError(f"the size in {name} is not a positive number")
        # The columns are down, right, back and the centre.
        pose = matrix[:, [1, 0, 2, 3]] * (1, 1, -1, 1)
        lens = Lens("pinhole", round(width), round(height), focal, focal, width / 2, height / 2)
        held_out = index == 0 and len(rows) > 2
        shots.append(Shot(name, camera_to_world(lens, pose, name), split="test" if held_out else "train"))
    return Calibration(marker, shots, naming="order")
