"""CMU Panoptic: `calibration_*.json` and the videos of its HD cameras, of which people often fetch only some."""

from pathlib import Path

from msgspec import Struct

from dataparsers.capture.calibration import Calibration, Shot, matrix_lens, turned_and_shifted
from dataparsers.capture.distortion import Distortion
from dataparsers.files.records import Numbers, read_json


class Entry(Struct, rename={"distortion": "distCoef"}):
    name: str
    type: str
    resolution: list[float]
    K: Numbers
    R: Numbers
    t: Numbers
    distortion: Numbers


class Dome(Struct):
    cameras: list[Entry]


def read(root: Path, marker: Path) -> Calibration:
    shots = []
    for entry in read_json(marker, Dome).cameras:
        if entry.type == "hd":
            camera = turned_and_shifted(matrix_lens(entry.K, entry.resolution), entry.R, entry.t, entry.name)
            shots.append(Shot(entry.name, camera, Distortion.listed(entry.distortion)))
    return Calibration(marker, shots, naming="some cameras")
