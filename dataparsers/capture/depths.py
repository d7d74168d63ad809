"""Depth maps: `depths/NAME.ext` for a view's first frame, or `depths/NAME/` with a file for each frame."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float32

from dataparsers.files.paths import child, entries, read_array, reading
from dataparsers.media.images import check_aspect, decode_image
from dataparsers.media.source import Media
from splatcore.errors import InputError

DEPTH_SUFFIXES = frozenset({".npy", ".png", ".tif", ".tiff"})
MILLIMETRE = 1e-3  # in world units, as nerfstudio has it


@dataclass(frozen=True)
class Depths:
    """One view's depth maps, by frame."""

    files: Mapping[int, Path]
    unit: float | None = None
    """In world units. Without one, integers are thousandths and floats are world units."""

    def read(self, frame: int, width: int, height: int) -> Float32[np.ndarray, "height width"] | None:
        path = self.files.get(frame)
        if path is None:
            return None
        with reading(path):
            stored = (
                read_array(path) if path.suffix.lower() == ".npy" else decode_image(path, cv2.IMREAD_ANYDEPTH)
            ).squeeze()
            if stored.ndim != 2 or stored.dtype.kind not in "uif" or stored.itemsize < 2:
                raise ValueError("a depth map needs one channel of at least 16 bits")
            check_aspect(path, (stored.shape[1], stored.shape[0]), (width, height), "its picture")
        depth = stored.astype(np.float32) * np.float32(self.unit or (1 if stored.dtype.kind == "f" else MILLIMETRE))
        depth[~(np.isfinite(depth) & (depth > 0))] = 0
        return cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def frame_key(name: str) -> str:
    """Return a name without leading zeros, so that 7.png serves for frame 000007."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", name)


def depth_maps(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in entries(folder) if file.suffix.lower() in DEPTH_SUFFIXES}


def find_depths(root: Path, media: Mapping[str, Media]) -> dict[str, Depths]:
    """What `depths/` has for the views, which are given by name."""
    paths = {name: child(root, "depths") / name for name in media}
    singles = {folder: depth_maps(folder) for folder in {path.parent for path in paths.values()}}
    found = {}
    for name, path in paths.items():
        if maps := {frame_key(stem): file for stem, file in depth_maps(path).items()}:
            keys = (frame_key(media[name].frame_name(frame)) for frame in range(media[name].frame_count))
            found[name] = Depths({frame: maps[key] for frame, key in enumerate(keys) if key in maps})
            if not found[name].files:
                raise InputError(f"{path}: no depth map is named after a frame, such as {media[name].frame_name(0)}")
        elif path.name in singles[path.parent]:
            found[name] = Depths({0: singles[path.parent][path.name]})
    return found
