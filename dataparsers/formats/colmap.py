"""A COLMAP model."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from dataparsers.capture.calibration import Calibration, Shot, turned_and_shifted
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.points import finite_points, first_ply
from dataparsers.files.paths import child, folded, is_absolute, reading
from dataparsers.formats.colmap_model import PARAMETERS, Sensor, read_images, read_point_rows, read_sensors
from splatcore.cameras.lens import Lens

PINHOLE_MODELS = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV")
FISHEYE_MODELS = ("SIMPLE_FISHEYE", "FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE", "OPENCV_FISHEYE")
PANORAMA_MODELS = ("EQUIRECTANGULAR", "SPHERE", "SPHERICAL")
MODEL_FOLDER = re.compile(r"\d+|sparse.*|colmap|distorted|output_dir|model|te?xt")


def markers(*folders: str) -> tuple[str, ...]:
    return tuple(f"{folder}/cameras.{suffix}".lstrip("/") for folder in folders for suffix in ("bin", "txt"))


MARKERS = markers("sparse/0", "sparse", "colmap/sparse/0", "sparse/*", "colmap/sparse/*")
PANORAMA_MARKERS = markers("sparse_equirectangular/0", "sparse_equirectangular", "sparse_equirectangular/*")
MOMENTS = ("colmap_*", "frame*", "time*", "t[0-9]*", "[0-9]*")
LESSER_MARKERS = markers(
    "",
    "colmap",
    *(f"{folder}/sparse{below}" for folder in ("colmap", "distorted", *MOMENTS) for below in ("/*", "")),
    *(f"{folder}/distorted/sparse/*" for folder in MOMENTS),
)


def named_model(path: Path) -> Path | None:
    """Return the `cameras` file of a model that is named by another of its files, or by its own folder."""
    if path.is_file() and re.fullmatch(r"(images|points3d)\.(bin|txt)", path.name.lower()):
        return child(path.parent, f"cameras{path.suffix}")
    own = (child(path, name) for name in markers("")) if root_above(path.resolve()) != path.resolve() else ()
    return next(filter(Path.is_file, own), None)


def root_above(model: Path) -> Path:
    """Return the capture that a model's folder belongs to. A model may also lie beside its pictures."""
    while MODEL_FOLDER.fullmatch(folded(model.name)) and not child(model, "images").is_dir():
        if model.name.isdecimal() and not MODEL_FOLDER.fullmatch(folded(model.parent.name)):
            break
        model = model.parent
    return model


def read(root: Path, marker: Path, *, panoramic: bool = False) -> Calibration:
    """Read the model of a `cameras` file. If `panoramic`, only the size of each camera counts."""
    with reading(marker):
        sensors, images = read_sensors(marker), read_images(marker)
        if not images:
            raise ValueError("the model has no registered images")
        if stray := next((image for image in images if image.sensor not in sensors), None):
            raise ValueError(f"it has no camera {stray.sensor}, which {stray.name} was taken with")
        lenses = {number: read_lens(sensors[number], panoramic) for number in {image.sensor for image in images}}
    shots = []
    for image in images:
        (lens, distortion), turn = lenses[image.sensor], np.array(image.pose[:4])
        usable = 0 < np.linalg.norm(turn) < np.inf
        rotation = Rotation.from_quat(turn, scalar_first=True).as_matrix() if usable else np.full(9, np.nan)
        camera = turned_and_shifted(lens, rotation, image.pose[4:], image.name)
        shots.append(Shot(image.name, camera, distortion, files=(Path(image.name),) * is_absolute(image.name)))
    listed = child(marker.parent, f"points3D{marker.suffix}")
    rows = np.array(read_point_rows(listed) if listed.exists() else [], float).reshape(-1, 6)
    points, cloud = finite_points(rows[:, :3], rows[:, 3:] / 255), child(marker.parent, "points3D.ply")
    # 3DGS's converter keeps the photos in `input`, their model in `distorted`, and undistorted photos in `images`.
    home = "input" if "distorted" in map(folded, marker.parts[-4:]) else None
    return Calibration(marker.parent, shots, points or first_ply([cloud])[0], cloud=cloud, home=home)


def read_ricoh360(root: Path, marker: Path) -> Calibration:
    """Read Ricoh360's COLMAP model, which calls the panoramas' camera a pinhole. Published scores use no mask."""
    return replace(read(root, marker, panoramic=True), unmasked=("imgs/mask.png",))


def read_lens(sensor: Sensor, panoramic: bool = False) -> tuple[Lens, Distortion | None]:
    model = sensor.model
    if panoramic or model in PANORAMA_MODELS:
        return Lens.panorama(sensor.width, sensor.height), None
    if model not in PINHOLE_MODELS + FISHEYE_MODELS:
        raise ValueError(f"the camera model {model} is not supported; run `colmap image_undistorter` first")
    if len(sensor.parameters) != len(names := PARAMETERS[model]):
        raise ValueError(
            f"a {model} camera has the parameters {', '.join(names)}, not {len(sensor.parameters)} numbers"
        )
    values = dict(zip(names, sensor.parameters, strict=True))
    fx, fy = (values[key if key in values else "f"] for key in ("fx", "fy"))
    lens = Lens("pinhole", sensor.width, sensor.height, fx, fy, values["cx"], values["cy"])
    return lens, Distortion.named(values, fisheye=model in FISHEYE_MODELS)
