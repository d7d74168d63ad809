"""OpenMVG's `sfm_data.json`, and the benchmarks that split its records over several files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct, structs

from dataparsers.capture.calibration import OPENCV_CENTRE, Calibration, Shot, turned_about
from dataparsers.capture.capture import Split
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.points import GREY, finite_points, first_ply
from dataparsers.files.paths import child, folded, forward_slashes, locate, reading
from dataparsers.files.records import Numbers, converted, read_json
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


class Item[Value](Struct):
    key: int
    value: Value


class Wrapper[Data](Struct):
    data: Data


class Pointer[Data](Struct):
    ptr_wrapper: Wrapper[Data]


class Picture(Struct):
    filename: str
    width: int
    height: int
    id_pose: int
    id_intrinsic: int = 0
    local_path: str = ""


class Pose(Struct):
    rotation: Numbers
    center: Numbers


class Landmark(Struct):
    X: tuple[float, float, float]


class Pinhole(Struct):
    focal_length: float
    principal_point: tuple[float, float]
    disto_k1: list[float] = []
    disto_k3: list[float] = []
    disto_t2: list[float] = []
    fisheye: list[float] = []


class Scene(Struct):
    root_path: str = "."
    views: list[Item[Pointer[Picture]]] = []
    intrinsics: list[Item[Pointer[dict]]] = []
    extrinsics: list[Item[Pose]] = []
    structure: list[Item[Landmark]] = []


def read(root: Path, marker: Path) -> Calibration:
    scene, name = read_json(marker, Scene), folded(marker.name)
    if name == "data_views.json":
        scene.extrinsics = read_json(child(marker.parent, "data_extrinsics.json"), Scene).extrinsics
    shots = read_shots(scene, "train")
    if name == "data_openmvg_train.json" and (test := child(marker.parent, "data_openmvg_test.json")).exists():
        with reading(test):
            shots += read_shots(read_json(test, Scene), "test")
    stated = Path(forward_slashes(scene.root_path))
    shots = [replace(shot, files=(locate(root, str(stated / shot.name)),)) for shot in shots]
    points, cloud = first_ply(child(folder, name) for folder in (marker.parent, root) for name in CLOUDS)
    return Calibration(marker, shots, surface_points(points, scene), cloud=cloud)


def read_shots(scene: Scene, split: Split) -> list[Shot]:
    poses = {item.key: item.value for item in scene.extrinsics}
    lenses = {item.key: item.value.ptr_wrapper.data for item in scene.intrinsics}
    shots = []
    for view in (item.value.ptr_wrapper.data for item in scene.views):
        file = f"{forward_slashes(view.local_path).strip('/')}/{view.filename}".lstrip("/")
        if pose := poses.get(view.id_pose):
            if lenses and view.id_intrinsic not in lenses:
                raise ValueError(f"the id_intrinsic of {file} is the key of no intrinsic")
            lens, distortion = read_lens(lenses.get(view.id_intrinsic, {}), view)
            shots.append(Shot(file, turned_about(lens, pose.rotation, pose.center, file), distortion, split))
    return shots


def read_lens(record: dict[str, Any], view: Picture) -> tuple[Lens, Distortion | None]:
    """Read an intrinsic, telling its model by its keys. Only the first of each model carries the model's name."""
    while isinstance(record.get("value0"), dict):
        record = {key: value for key, value in record.items() if key != "value0"} | record["value0"]
    if not record.keys() & {"focal_length", "principal_point"}:
        return Lens.panorama(view.width, view.height), None
    pinhole = converted(record, Pinhole, f"the intrinsic {view.id_intrinsic}")
    given, (cx, cy) = structs.asdict(pinhole), (centre + OPENCV_CENTRE for centre in pinhole.principal_point)
    values = {k: v for key, names in DISTORTIONS.items() for k, v in zip(names, given[key], strict=False)}
    lens = Lens("pinhole", view.width, view.height, pinhole.focal_length, pinhole.focal_length, cx, cy)
    return lens, Distortion.named(values, fisheye=bool(pinhole.fisheye))


def surface_points(cloud: Points | None, scene: Scene) -> Points | None:
    if cloud:
        # OpenMVG marks the camera centres with pure green points.
        surface = (cloud.colours != (0, 1, 0)).any(1)
        return finite_points(cloud.positions[surface], cloud.colours[surface])
    positions = np.array([item.value.X for item in scene.structure], float).reshape(-1, 3)
    return finite_points(positions, np.full_like(positions, GREY))
