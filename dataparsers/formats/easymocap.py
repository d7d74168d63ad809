"""`intri.yml` and `extri.yml` in OpenCV's FileStorage format, as EasyMocap, EasyVolcap and SelfCap write them."""

import re
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from dataparsers.capture.calibration import Calibration, Shot, matrix_lens, turned_and_shifted
from dataparsers.capture.distortion import Distortion
from dataparsers.files.matching import listing
from dataparsers.files.paths import child, read_text, reading
from dataparsers.media.source import Media
from splatcore.cameras.lens import Lens
from splatcore.errors import InputError


class Storage:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.file = cv2.FileStorage(read_text(path), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
            node = self.file.getNode("names")
        except (cv2.error, SystemError) as error:
            line = re.search(r"\((\d+)\): ", str(error.__cause__ or error))
            place = f"line {line[1]} is not" if line else "not"
            raise InputError(f"{path}: {place} valid OpenCV YAML, which starts with %YAML:1.0") from error
        items = [node.at(index) for index in range(node.size())] if node.isSeq() else []
        names = [item.string().strip() if item.isString() else str(int(item.real())) for item in items]
        self.names = [name for name in names if name != "none"]
        if not self.names:
            raise InputError(f"{path}: `names` lists no cameras")

    def number(self, key: str) -> int:
        node = self.file.getNode(key)
        return round(node.real()) if node.isInt() or node.isReal() else 0

    def matrix(self, *keys: str, default: np.ndarray | None = None) -> np.ndarray:
        """The first of `keys` that the file has."""
        for key in keys:
            if not (node := self.file.getNode(key)).empty():
                try:
                    return np.asarray(node.mat(), float)
                except cv2.error as error:
                    raise InputError(f"{self.path}: {key} is not a matrix with rows, cols, dt and data") from error
        if default is None:
            raise InputError(f"{self.path}: the key {keys[0]!r} is missing")
        return default


def read(root: Path, marker: Path) -> Calibration:
    poses, lenses = (Storage(child(marker.parent, name)) for name in ("extri.yml", "intri.yml"))
    lonely = sorted(set(poses.names) ^ set(lenses.names))
    notes = [f"Left out, for only one of intri.yml and extri.yml lists them: {listing(lonely)}."] * bool(lonely)
    shots = []
    for name in (name for name in poses.names if name in lenses.names):
        matrix, size = lenses.matrix(f"K_{name}"), (lenses.number(f"W_{name}"), lenses.number(f"H_{name}"))
        with reading(lenses.path):
            lens, distortion = matrix_lens(matrix, size), read_distortion(lenses, name)
        camera = turned_and_shifted(lens, poses.matrix(f"R_{name}", f"Rot_{name}"), poses.matrix(f"T_{name}"), name)
        lens_for = None if min(size) > 0 else partial(sized_lens, lenses.path, name, matrix)
        shots.append(Shot(name, camera, distortion, lens_for=lens_for))
    return Calibration(poses.path, shots, None, notes, naming="cameras")


def read_distortion(lenses: Storage, name: str) -> Distortion | None:
    """EasyVolcap's `rdist` makes a camera a fisheye, and holds its terms."""
    usual = Distortion.listed(lenses.matrix(f"D_{name}", f"dist_{name}", default=np.zeros(0)))
    radial = lenses.matrix(f"rdist_{name}", default=np.zeros(0))
    if usual and radial.size:
        raise ValueError(f"D_{name} and rdist_{name} both give its distortion; keep the one that the pictures have")
    return Distortion.listed(radial, fisheye=True) if radial.size else usual


def sized_lens(path: Path, name: str, matrix: np.ndarray, media: Media) -> Lens:
    lens = matrix_lens(matrix, media.size)
    # Without a size, the principal point is the only sign that the pictures were resized.
    if max(abs(lens.cx / lens.width - 0.5), abs(lens.cy / lens.height - 0.5)) > 0.2:
        raise InputError(
            f"{path}: K_{name} is centred on ({lens.cx:.0f}, {lens.cy:.0f}), but {media.path.name} is "
            f"{lens.width}×{lens.height}; give the calibrated size as W_{name} and H_{name}"
        )
    return lens
