"""The TOML calibration of Anipose and Pose2Sim: a table for each camera."""

from pathlib import Path

from msgspec import Struct

from dataparsers.capture.calibration import Calibration, Shot, matrix_lens, turned_and_shifted
from dataparsers.capture.distortion import Distortion
from dataparsers.files.records import Numbers, converted, read_toml, tidied


class Table(Struct):
    matrix: Numbers
    size: list[float]
    rotation: Numbers
    translation: Numbers
    name: str | int | None = None
    distortions: Numbers = []
    fisheye: bool = False


def read(root: Path, marker: Path) -> Calibration:
    shots = []
    for key, content in read_toml(marker).items():
        if key != "metadata" and isinstance(content, dict):
            table = converted(tidied(content), Table, key)
            name = key if table.name is None else str(table.name)
            camera = turned_and_shifted(matrix_lens(table.matrix, table.size), table.rotation, table.translation, name)
            shots.append(Shot(name, camera, Distortion.listed(table.distortions, fisheye=table.fisheye)))
    return Calibration(marker, shots, naming="cameras")
