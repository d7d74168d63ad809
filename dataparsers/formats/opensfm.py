"""`reconstruction.json` of OpenSfM and OpenDroneMap: a list of unconnected reconstructions."""

from pathlib import Path

from msgspec import Struct, structs

from dataparsers.capture.calibration import Calibration, Shot, turned_and_shifted
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.points import byte_coloured_points
from dataparsers.files.matching import listing
from dataparsers.files.records import Numbers, converted, read_json
from splatcore.cameras.lens import Lens

MARKERS = ("reconstruction.json", "opensfm/reconstruction.json", "reconstruction.meshed.json")
PINHOLE_MODELS = ("perspective", "brown", "radial", "simple_radial")
FISHEYE_MODELS = ("fisheye", "fisheye_opencv")


class Sensor(Struct):
    """Lengths are in units of the longer side, from the picture's centre."""

    width: int
    height: int
    projection_type: str = "perspective"
    focal: float = 0
    focal_x: float = 0
    focal_y: float = 0
    c_x: float = 0
    c_y: float = 0
    k1: float = 0
    k2: float = 0
    k3: float = 0
    k4: float = 0
    p1: float = 0
    p2: float = 0


class Pose(Struct):
    camera: str
    rotation: Numbers
    translation: Numbers


class Point(Struct):
    coordinates: tuple[float, float, float]
    color: tuple[float, float, float]


class Reconstruction(Struct):
    cameras: dict[str, dict] = {}
    shots: dict[str, dict] = {}
    points: dict[str, Point] = {}


def read(root: Path, marker: Path) -> Calibration:
    parts = read_json(marker, list[Reconstruction])
    largest, shots = max(parts, key=lambda part: len(part.shots), default=Reconstruction()), []
    lenses = {name: converted(sensor, Sensor, f"cameras.{name}") for name, sensor in largest.cameras.items()}
    for file, content in largest.shots.items():
        pose = converted(content, Pose, f"shots.{file}")
        lens, distortion = read_lens(lenses[pose.camera])
        shots.append(Shot(file, turned_and_shifted(lens, pose.rotation, pose.translation, file), distortion))
    others = [file for part in parts for file in part.shots if file not in largest.shots]
    notes = [f"These are not connected to the largest reconstruction: {listing(others)}."] * bool(others)
    points = [(point.coordinates, point.color) for point in largest.points.values()]
    return Calibration(marker, shots, byte_coloured_points(points), notes)


def read_lens(sensor: Sensor) -> tuple[Lens, Distortion | None]:
    model, width, height = sensor.projection_type, sensor.width, sensor.height
    if model in ("spherical", "equirectangular"):
        return Lens.panorama(width, height), None
    if model not in PINHOLE_MODELS + FISHEYE_MODELS:
        raise ValueError(f"the camera model {model} is not supported")
    side = max(width, height)
    fx, fy = (side * (focal or sensor.focal) for focal in (sensor.focal_x, sensor.focal_y))
    lens = Lens("pinhole", width, height, fx, fy, width / 2 + side * sensor.c_x, height / 2 + side * sensor.c_y)
    return lens, Distortion.named(structs.asdict(sensor), fisheye=model in FISHEYE_MODELS)
