"""The layout of Dynamic 3D Gaussians: `train_meta.json`, `test_meta.json` and `ims/`.

Its `seg/` marks the foreground, not pixels to ignore, so it is not a mask.
"""

from collections import defaultdict
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from msgspec import Struct

from dataparsers.capture.calibration import Calibration, Shot, camera_from_world, matrix_lens
from dataparsers.capture.capture import Split
from dataparsers.capture.points import finite_points, unit_colours
from dataparsers.files.limits import MAX_MODEL_BYTES, check_bytes, check_cameras
from dataparsers.files.paths import child, locate, reading
from dataparsers.files.records import Numbers, read_json
from splatcore.cameras.photo import Points


class Meta(Struct):
    """Every table is indexed [time][camera], and cameras need not keep their place in a row."""

    w: float
    h: float
    cam_id: list[list[int]]
    k: list[list[Numbers]]
    w2c: list[list[Numbers]]
    fn: list[list[str]]


def read(root: Path, marker: Path) -> Calibration:
    test, cloud = child(root, "test_meta.json"), child(root, "init_pt_cld.npz")
    shots = read_shots(marker, "train") + (read_shots(test, "test") if test.exists() else [])
    if not any(shot.split == "train" for shot in shots):
        raise ValueError("it lists no cameras")
    return Calibration(marker, shots, read_points(cloud) if cloud.exists() else None, naming="paths")


def read_shots(path: Path, split: Split) -> list[Shot]:
    meta, folder = read_json(path, Meta), child(path.parent, "ims")
    with reading(path):
        if len({tuple(map(len, table)) for table in (meta.cam_id, meta.k, meta.w2c, meta.fn)}) > 1:
            raise ValueError("cam_id, k, w2c and fn do not list the same times and cameras")
        tracks: dict[str, dict[int, list]] = defaultdict(dict)
        for time, moment in enumerate(zip(meta.cam_id, meta.k, meta.w2c, meta.fn, strict=True)):
            for camera_id, *record in zip(*moment, strict=True):
                tracks[str(camera_id)][time] = record
        if tracks:
            check_cameras(len(tracks))
        shots = []
        for name, track in tracks.items():
            intrinsics, poses, _ = zip(*track.values(), strict=True)
            # Its own renderer puts the first pixel's centre at ½.
            camera = camera_from_world(matrix_lens(intrinsics[0], (meta.w, meta.h), 0), poses[0], f"camera {name}")
            if not (np.allclose(poses, poses[0], atol=1e-6) and np.allclose(intrinsics, intrinsics[0], equal_nan=True)):
                raise ValueError(f"camera {name} moves or zooms over time; cameras must be fixed")
            files = tuple(locate(folder, track[time][2]) if time in track else None for time in range(max(track) + 1))
            shots.append(Shot(name, camera, split=split, files=files, clip=True))
        return shots


def read_points(path: Path) -> Points | None:
    with reading(path, BadZipFile, EOFError), np.load(path, allow_pickle=False) as archive:
        check_bytes(path, MAX_MODEL_BYTES)
        rows = archive["data"].astype(float)
        if rows.ndim != 2 or rows.shape[1] < 6:
            raise ValueError("`data` must have a row of x, y, z, r, g, b for each point")
        return finite_points(rows[:, :3], unit_colours(rows[:, 3:6]))
