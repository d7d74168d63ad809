"""The TOML calibration of Anipose and Pose2Sim: a table for each camera."""

import tomllib
from pathlib import Path

from dataparsers.capture.calibration import Calibration, matrix_lens, named_view, turned_and_shifted
from dataparsers.capture.distortion import Distortion
from dataparsers.files.matching import match_cameras
from dataparsers.files.paths import read_text


def read(root: Path, marker: Path) -> Calibration:
    content = tomllib.loads(read_text(marker))
    tables = {key: table for key, table in content.items() if key != "metadata" and isinstance(table, dict)}
    names = [str(table.get("name", key)) for key, table in tables.items()]
    paths, notes = match_cameras(root, names)
    views = []
    for name, table in zip(names, tables.values(), strict=True):
        lens = matrix_lens(table["matrix"], table["size"])
        camera = turned_and_shifted(lens, table["rotation"], table["translation"], name)
        distortion = Distortion.listed(table.get("distortions", ()), fisheye=table.get("fisheye") is True)
        views.append(named_view(paths[name], camera, distortion))
    return Calibration(marker, views, None, notes)
