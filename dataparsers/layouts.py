"""The layouts, and the files by which each is recognized."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from dataparsers.capture.calibration import Calibration
from dataparsers.capture.footage import advice
from dataparsers.files.matching import listing
from dataparsers.files.paths import entries, reading
from dataparsers.formats import (
    anipose,
    colmap,
    dynamic_gaussians,
    easymocap,
    immersive,
    llff,
    metashape,
    openmvg,
    opensfm,
    panoptic,
    pose_lists,
    transforms,
)

SIGNATURE_BYTES = 2**16


@dataclass(frozen=True)
class Layout:
    """A reader, which is given the capture's folder and the first of `markers` that is found in it."""

    name: str
    markers: tuple[str, ...]
    """Paths below the capture's folder, perhaps with wildcards."""
    read: Callable[[Path, Path], Calibration]
    signature: bytes = b""
    """A pattern near the start of the file, where its name alone says too little."""

    def find(self, root: Path) -> list[Path]:
        """The files that match the first marker that any do."""
        for marker in self.markers:
            found = [root]
            for part in marker.split("/"):
                found = [path for folder in found for path in matching(folder, part)]
            if found := [path for path in found if path.is_file() and opens_with(path, self.signature)]:
                return found
        return []

    def root_of(self, file: Path) -> Path | None:
        """The folder of the capture that `file` marks, if it is one of this layout's."""
        depths = [marker.count("/") for marker in self.markers if Path(str(file).lower()).match(marker.lower())]
        return file.parents[max(depths)] if depths else None


def opens_with(path: Path, pattern: bytes) -> bool:
    with reading(path), path.open("rb") as file:
        return re.search(pattern, file.read(SIGNATURE_BYTES)) is not None


def matching(folder: Path, pattern: str) -> list[Path]:
    if "*" not in pattern:
        return [folder / pattern]
    return [path for path in entries(folder) if fnmatchcase(path.name.lower(), pattern)]


# Where several match, the first wins: ns-process-data and others leave their COLMAP model behind.
LAYOUTS = (
    Layout("nerfstudio", ("transforms.json",), transforms.read),
    Layout("dynamic-3d-gaussians", ("train_meta.json",), dynamic_gaussians.read),
    Layout("colmap-panorama", colmap.markers("sparse_equirectangular/0", "sparse_equirectangular"), colmap.read),
    Layout("colmap", colmap.markers("sparse/0", "sparse", "colmap/sparse/0"), colmap.read),
    Layout("llff", ("poses_bounds.npy",), llff.read),
    Layout("easymocap", ("optimized/extri.yml", "extri.yml", "optimized/intri.yml", "intri.yml"), easymocap.read),
    Layout("panoptic", ("calibration_*.json",), panoptic.read),
    Layout("immersive", ("models.json",), immersive.read),
    Layout("anipose", ("*.toml", "calibration/*.toml"), anipose.read, rb"(?m)^\s*matrix\s*="),
    Layout("openmvg", openmvg.MARKERS, openmvg.read),
    Layout("360roam", ("pose_c2w.json",), pose_lists.read_360roam),
    Layout("ricoh360", ("output_dir/colmap/cameras.txt",), colmap.read_ricoh360),
    Layout("omniblender", ("transform.json",), pose_lists.read_omniblender),
    Layout("opensfm", opensfm.MARKERS, opensfm.read),
    Layout("metashape", ("*.xml",), metashape.read, rb"<chunk|<!DOCTYPE document"),
)
OPENGL_LAYOUTS = ("nerfstudio", "omniblender")
LOOKED_FOR = ", ".join(f"{layout.markers[0]} ({layout.name})" for layout in LAYOUTS)


def recognize(path: Path, wanted: str | None) -> tuple[Path, Layout, Path, list[str]]:
    """The capture's folder, its layout, the file that gave the layout away, and the other layouts that match."""
    layouts = [layout for layout in LAYOUTS if wanted in (None, layout.name)]
    if not layouts:
        raise ValueError(f"there is no layout {wanted!r}; choose from {', '.join(layout.name for layout in LAYOUTS)}")
    if path.is_file():
        file = path.parent.resolve() / path.name
        # A nerfstudio file may have any name.
        if not wanted and file.suffix.lower() == ".json" and opens_with(file, rb'"(fl_x|camera_model)"'):
            return file.parent, layouts[0], file, []
        for layout in layouts:
            if root := layout.root_of(file):
                return root, layout, file, []
        if wanted or file.suffix.lower() == ".json":
            return file.parent, layouts[0], file, []
    root = path.resolve()
    found = [(layout, files) for layout in layouts if (files := layout.find(root))]
    if not found:
        if wanted:
            raise ValueError(f"the layout {wanted} needs one of {', '.join(layouts[0].markers)}")
        cause = "no capture recognized" if path.exists() else "no such folder"
        raise ValueError(advice(path) or f"{cause}; looked for {LOOKED_FOR}")
    layout, files = found[0]
    if len(files) > 1:
        names = listing([str(file.relative_to(root)) for file in files])
        raise ValueError(f"it holds several calibrations ({names}); give the path of one in place of the folder")
    return root, layout, files[0], [other.name for other, _ in found[1:]]
