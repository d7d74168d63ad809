"""`reconstruction.json` of OpenSfM and OpenDroneMap: a list of unconnected reconstructions."""

from pathlib import Path
from typing import Any

from dataparsers.capture.calibration import Calibration, still_views, turned_and_shifted
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.points import byte_coloured_points
from dataparsers.files.matching import listing
from dataparsers.files.paths import read_json
from splatcore.cameras.lens import Lens

MARKERS = ("reconstruction.json", "opensfm/reconstruction.json", "reconstruction.meshed.json")
PINHOLE_MODELS = ("perspective", "brown", "radial", "simple_radial")
FISHEYE_MODELS = ("fisheye", "fisheye_opencv")


def read(root: Path, marker: Path) -> Calibration:
    parts = read_json(marker, list)
    largest: dict[str, Any] = max(parts, key=lambda part: len(part["shots"]), default={"shots": {}})
    shots = []
    for file, shot in largest["shots"].items():
        lens, distortion = read_lens(largest["cameras"][shot["camera"]])
        shots.append((file, turned_and_shifted(lens, shot["rotation"], shot["translation"], file), distortion))
    others = [file for part in parts for file in part["shots"] if file not in largest["shots"]]
    notes = [f"Left out, for they are not connected to the largest reconstruction: {listing(others)}."] * bool(others)
    points = [(point["coordinates"], point["color"]) for point in largest.get("points", {}).values()]
    return Calibration(marker, still_views(root, shots), byte_coloured_points(points), notes)


def read_lens(camera: dict[str, Any]) -> tuple[Lens, Distortion | None]:
    model, width, height = camera.get("projection_type", "perspective"), int(camera["width"]), int(camera["height"])
    if model in ("spherical", "equirectangular"):
        return Lens.panorama(width, height), None
    if model not in PINHOLE_MODELS + FISHEYE_MODELS:
        raise ValueError(f"the camera model {model} is not supported")
    # Lengths are in units of the longer side, from the picture's centre.
    side = max(width, height)
    fx, fy = (side * float(camera[key if key in camera else "focal"]) for key in ("focal_x", "focal_y"))
    cx, cy = width / 2 + side * camera.get("c_x", 0), height / 2 + side * camera.get("c_y", 0)
    return Lens("pinhole", width, height, fx, fy, cx, cy), Distortion.named(camera, fisheye=model in FISHEYE_MODELS)
