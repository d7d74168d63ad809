"""CMU Panoptic: `calibration_*.json` and the videos of its HD cameras, of which people often fetch only some."""

from pathlib import Path

from dataparsers.formats.calibration import Calibration, matrix_lens, named_view, turned_and_shifted
from dataparsers.formats.distortion import Distortion
from dataparsers.formats.files import read_json
from dataparsers.formats.matching import MEDIA_FOLDERS, match_cameras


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
