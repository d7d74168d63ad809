"""OpenMVG's `sfm_data.json`, and the benchmarks that split its records over several files."""

from pathlib import Path
from typing import Any

import numpy as np

from dataparsers.capture.calibration import Calibration, turned_about
from dataparsers.capture.capture import Split, View
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.points import GREY, finite_points, first_ply
from dataparsers.files.matching import find_images, without_pose
from dataparsers.files.paths import forward_slashes, read_json, reading, view_names
from dataparsers.media.source import open_media
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Points

MARKERS = (
    "data_views.json",
    "openMVG/data_openmvg_train.json",
    "openMVG/data_openmvg.json",
    "sfm_data.json",
    "openMVG/sfm_data.json",
    "reconstruction*/sfm_data.json",
)
CLOUDS = ("pcd.ply", "colorized.ply", "scene.ply")
# Where each model keeps its coefficients, and their names in OpenCV.
DISTORTIONS = {
    "disto_k1": ("k1",),
    "disto_k3": ("k1", "k2", "k3"),
    "disto_t2": ("k1", "k2", "k3", "p1", "p2"),
    "fisheye": ("k1", "k2", "k3", "k4"),
}
Entry = dict[str, Any]


def read(root: Path, marker: Path) -> Calibration:
    content = read_json(marker)
    if marker.name == "data_views.json":
        content["extrinsics"] = read_json(marker.with_name("data_extrinsics.json"))["extrinsics"]
    shots, unposed = read_shots(content, "train")
    if marker.name == "data_openmvg_train.json" and (test := marker.with_name("data_openmvg_test.json")).exists():
        with reading(test):
            shots += read_shots(read_json(test), "test")[0]
    stated = forward_slashes(content.get("root_path") or ".")
    paths = find_images(root, [file for file, *_ in shots], Path(stated).name, stated)
    views = [
        View(name, camera, open_media(path), split, distortion)
        for name, path, (_, camera, distortion, split) in zip(view_names(paths), paths, shots, strict=True)
    ]
    return Calibration(marker, views, read_points(root, marker, content), without_pose(unposed))


def read_shots(content: Entry, split: Split) -> tuple[list[tuple[str, Camera, Distortion | None, Split]], list[str]]:
    """The files that have a pose, with their cameras, and those that have none."""
    poses = {item["key"]: item["value"] for item in content["extrinsics"]}
    lenses = {item["key"]: item["value"]["ptr_wrapper"]["data"] for item in content.get("intrinsics") or ()}
    shots, unposed = [], []
    for item in content["views"]:
        view = item["value"]["ptr_wrapper"]["data"]
        file = f"{forward_slashes(view.get('local_path', '')).strip('/')}/{view['filename']}".lstrip("/")
        if pose := poses.get(view["id_pose"]):
            lens, distortion = read_lens(lenses[view["id_intrinsic"]] if lenses else {}, view["width"], view["height"])
            shots.append((file, turned_about(lens, pose["rotation"], pose["center"], file), distortion, split))
        else:
            unposed.append(file)
    return shots, unposed


def read_lens(record: Entry, width: int, height: int) -> tuple[Lens, Distortion | None]:
    """Read an intrinsic, telling its model by its keys. Only the first of each model carries the model's name."""
    while "value0" in record:
        record = {key: value for key, value in record.items() if key != "value0"} | record["value0"]
    if "focal_length" not in record:
        return Lens.panorama(int(width), int(height)), None
    focal, (cx, cy) = float(record["focal_length"]), map(float, record["principal_point"])
    values = {k: v for key, names in DISTORTIONS.items() for k, v in zip(names, record.get(key, ()), strict=False)}
    lens = Lens("pinhole", int(width), int(height), focal, focal, cx, cy)
    return lens, Distortion.named(values, fisheye="fisheye" in record)


def read_points(root: Path, marker: Path, content: Entry) -> Points | None:
    if cloud := first_ply(folder / name for folder in (marker.parent, root) for name in CLOUDS):
        # OpenMVG marks the camera centres with pure green points.
        surface = (cloud.colours != (0, 1, 0)).any(1)
        return finite_points(cloud.positions[surface], cloud.colours[surface])
    positions = np.array([item["value"]["X"] for item in content.get("structure") or ()], float).reshape(-1, 3)
    return finite_points(positions, np.full_like(positions, GREY))
