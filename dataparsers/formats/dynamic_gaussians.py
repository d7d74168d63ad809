"""The layout of Dynamic 3D Gaussians: `train_meta.json`, `test_meta.json` and `ims/`.

Its `seg/` marks the foreground, not pixels to ignore, so it is not a mask.
"""

from collections import defaultdict
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from dataparsers.capture.calibration import Calibration, camera_from_world, matrix_lens
from dataparsers.capture.capture import Split, View
from dataparsers.capture.points import finite_points
from dataparsers.files.limits import MAX_MODEL_BYTES, check_bytes, check_cameras
from dataparsers.files.paths import locate, read_json, reading
from dataparsers.media.images import ImageSequence
from splatcore.cameras.photo import Points


def read(root: Path, marker: Path) -> Calibration:
    test, cloud = root / "test_meta.json", root / "init_pt_cld.npz"
    views = read_views(marker, "train") + (read_views(test, "test") if test.exists() else [])
    if not any(view.split == "train" for view in views):
        raise ValueError("it lists no cameras")
    return Calibration(marker, views, read_points(cloud) if cloud.exists() else None)


def read_views(path: Path, split: Split) -> list[View]:
    meta = read_json(path)
    with reading(path):
        # Every table is indexed [time][camera], and cameras need not keep their place in a row.
        tracks = defaultdict(list)
        for moment in zip(meta["cam_id"], meta["k"], meta["w2c"], meta["fn"], strict=True):
            for camera_id, *record in zip(*moment, strict=True):
                tracks[str(int(camera_id))].append(record)
        if tracks:
            check_cameras(len(tracks))
        views = []
        for name, track in tracks.items():
            intrinsics, poses, files = zip(*track, strict=True)
            lens = matrix_lens(intrinsics[0], (int(meta["w"]), int(meta["h"])))
            camera = camera_from_world(lens, poses[0], f"camera {name}")
            if not (np.allclose(poses, poses[0], atol=1e-6) and np.allclose(intrinsics, intrinsics[0], equal_nan=True)):
                raise ValueError(f"camera {name} moves or zooms over time; cameras must be fixed")
            frames = ImageSequence(tuple(locate(path.parent / "ims", file) for file in files))
            views.append(View(name, camera, frames, split))
        return views


def read_points(path: Path) -> Points | None:
    with reading(path, BadZipFile, EOFError), np.load(path, allow_pickle=False) as archive:
        check_bytes(path, MAX_MODEL_BYTES)
        rows = archive["data"].astype(float)
        if rows.ndim != 2 or rows.shape[1] < 6:
            raise ValueError("`data` must have a row of x, y, z, r, g, b for each point")
        return finite_points(rows[:, :3], rows[:, 3:6])
