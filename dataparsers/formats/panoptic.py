"""CMU Panoptic: `calibration_*.json` and the videos of its HD cameras, of which people often fetch only some."""

from pathlib import Path

from dataparsers.capture.calibration import Calibration, matrix_lens, named_view, turned_and_shifted
from dataparsers.capture.distortion import Distortion
from dataparsers.files.matching import MEDIA_FOLDERS, match_cameras
from dataparsers.files.paths import read_json


def read(root: Path, marker: Path) -> Calibration:
    records = [record for record in read_json(marker)["cameras"] if record["type"] == "hd"]
    folders = ("hdVideos", "hdImgs", *MEDIA_FOLDERS)
    paths, notes = match_cameras(root, [record["name"] for record in records], folders, partial=True)
    views = []
    for record in records:
        if (name := record["name"]) in paths:
            camera = turned_and_shifted(matrix_lens(record["K"], record["resolution"]), record["R"], record["t"], name)
            views.append(named_view(paths[name], camera, Distortion.listed(record["distCoef"])))
    return Calibration(marker, views, None, notes)
