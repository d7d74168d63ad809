"""`intri.yml` and `extri.yml` in OpenCV's FileStorage format, as EasyMocap, EasyVolcap and SelfCap write them."""

from pathlib import Path

import cv2
import numpy as np

from dataparsers.capture.calibration import Calibration, matrix_lens, named_view, turned_and_shifted
from dataparsers.capture.distortion import Distortion
from dataparsers.files.matching import listing, match_cameras
from dataparsers.files.paths import read_text, reading
from dataparsers.media.source import open_media
from splatcore.errors import InputError


class Storage:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.file = cv2.FileStorage(read_text(path), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
            node = self.file.getNode("names")
        except (cv2.error, SystemError) as error:
            raise InputError(f"{path}: not valid OpenCV YAML, which starts with %YAML:1.0") from error
        items = [node.at(index) for index in range(node.size())] if node.isSeq() else []
        names = [item.string() if item.isString() else str(int(item.real())) for item in items]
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
    poses, lenses = Storage(marker.with_name("extri.yml")), Storage(marker.with_name("intri.yml"))
    paths, notes = match_cameras(root, [name for name in poses.names if name in lenses.names])
    if lonely := sorted(set(poses.names) ^ set(lenses.names)):
        notes.append(f"Left out, for only one of intri.yml and extri.yml lists them: {listing(lonely)}.")
    views = []
    for name, path in paths.items():
        media = open_media(path)
        size = (lenses.number(f"W_{name}"), lenses.number(f"H_{name}"))
        with reading(lenses.path):
            lens = matrix_lens(lenses.matrix(f"K_{name}"), size if min(size) > 0 else media.size)
            # Without a size, the principal point is the only sign that the pictures were resized.
            if min(size) <= 0 and max(abs(lens.cx / lens.width - 0.5), abs(lens.cy / lens.height - 0.5)) > 0.2:
                raise ValueError(
                    f"K_{name} is centred on ({lens.cx:.0f}, {lens.cy:.0f}), but {path.name} is "
                    f"{lens.width}×{lens.height}; give the calibrated size as W_{name} and H_{name}"
                )
            distortion = Distortion.listed(lenses.matrix(f"D_{name}", f"dist_{name}", default=np.zeros(0)))
        camera = turned_and_shifted(lens, poses.matrix(f"R_{name}", f"Rot_{name}"), poses.matrix(f"T_{name}"), name)
        views.append(named_view(path, camera, distortion, media))
    return Calibration(poses.path, views, None, notes)
