"""Google's Immersive Light Field Video: `models.json`, which lists fisheye cameras, some with no video."""

from pathlib import Path

from dataparsers.capture.calibration import Calibration, named_view, turned_about
from dataparsers.capture.distortion import Distortion
from dataparsers.files.matching import match_cameras
from dataparsers.files.paths import read_json
from splatcore.cameras.lens import Lens


def read(root: Path, marker: Path) -> Calibration:
    records = read_json(marker, list)
    paths, notes = match_cameras(root, [record["name"] for record in records], partial=True)
    views = []
    for record in records:
        if (name := record["name"]) in paths:
            focal, (cx, cy) = float(record["focal_length"]), map(float, record["principal_point"])
            fy = focal * float(record.get("pixel_aspect_ratio", 1))
            lens = Lens("pinhole", round(record["width"]), round(record["height"]), focal, fy, cx, cy)
            camera = turned_about(lens, record["orientation"], record["position"], name)
            distortion = Distortion.listed(record["radial_distortion"][:2], fisheye=True)
            views.append(named_view(paths[name], camera, distortion))
    return Calibration(marker, views, None, notes)
