"""Google's Immersive Light Field Video: `models.json`, which lists fisheye cameras, some with no video."""

from pathlib import Path

from msgspec import Struct

from dataparsers.capture.calibration import Calibration, Shot, turned_about
from dataparsers.capture.distortion import Distortion
from dataparsers.files.records import Numbers, read_json
from splatcore.cameras.lens import Lens


class Model(Struct):
    name: str
    width: float
    height: float
    focal_length: float
    principal_point: tuple[float, float]
    radial_distortion: list[float]
    orientation: Numbers
    position: Numbers
    pixel_aspect_ratio: float = 1


def read(root: Path, marker: Path) -> Calibration:
    shots = []
    for model in read_json(marker, list[Model]):
        focals = model.focal_length, model.focal_length * model.pixel_aspect_ratio
        lens = Lens("pinhole", round(model.width), round(model.height), *focals, *model.principal_point)
        camera = turned_about(lens, model.orientation, model.position, model.name)
        shots.append(Shot(model.name, camera, Distortion.listed(model.radial_distortion[:2], fisheye=True)))
    return Calibration(marker, shots, naming="some cameras")
