"""LLFF's `poses_bounds.npy`, as N3DV and Meet Room use it: row i belongs to the i-th video in natural order."""

from pathlib import Path

from dataparsers.capture.calibration import Calibration, camera_to_world
from dataparsers.capture.capture import View
from dataparsers.files.limits import check_cameras
from dataparsers.files.matching import list_media, listing, nothing_found
from dataparsers.files.paths import read_array, view_names
from dataparsers.media.source import open_media
from splatcore.cameras.lens import Lens


def read(root: Path, marker: Path) -> Calibration:
    rows = read_array(marker)
    if rows.ndim != 2 or rows.shape[1] != 17:
        raise ValueError(f"expected a row of 17 numbers for each camera, not the shape {rows.shape}")
    check_cameras(len(rows))
    paths = list_media(root)
    if not paths:
        raise nothing_found(root, "its poses")
    if len(paths) != len(rows):
        raise ValueError(
            f"it has {len(rows)} poses, but {paths[0].parent} has {len(paths)} videos or pictures "
            f"({listing([path.name for path in paths])}), and they are paired in order"
        )
    views: list[View] = []
    for row, path, name in zip(rows, paths, view_names(paths), strict=True):
        matrix = row[:15].reshape(3, 5).astype(float)
        height, width, focal = matrix[:, 4].tolist()
        # The columns are down, right, back and the centre.
        pose = matrix[:, [1, 0, 2, 3]] * (1, 1, -1, 1)
        lens = Lens("pinhole", round(width), round(height), focal, focal, width / 2, height / 2)
        held_out = not views and len(rows) > 2
        views.append(View(name, camera_to_world(lens, pose, name), open_media(path), "test" if held_out else "train"))
    return Calibration(marker, views, None)
