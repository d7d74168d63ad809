"""The layouts, and the files by which each is recognized."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from dataparsers.capture.calibration import Calibration
from dataparsers.capture.footage import advice
from dataparsers.files.matching import listing
from dataparsers.files.paths import child, entries, reading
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
NERFSTUDIO_KEYS = rb'"(fl_x|camera_model|camera_angle_x)"'
REALITY_CAPTURE = rb"(?i)#name\s*[,;]\s*x\s*[,;]\s*y\s*[,;]|xcr:Rotation"


@dataclass(frozen=True)
class Layout:
    """A reader, which is given the capture's folder and a file that matches one of `markers`."""

    name: str
    markers: tuple[str, ...]
    """Paths below the capture's folder, perhaps with wildcards."""
    read: Callable[[Path, Path], Calibration]
    signature: bytes = b""
    """A pattern near the start of the file, where its name alone says too little."""
    lesser: tuple[str, ...] = ()
    """Markers that give way to any other layout."""
    several: bool = False
    """Whether every marker is tried, and the largest calibration that fits the pictures is read."""
    as_stored: bool = False
    """Whether its tool ignores a photo's EXIF orientation."""

    def find(self, root: Path, *, lesser: bool = True) -> list[Path]:
        """Return the files that match the first marker that any do or, for `several`, all."""
        files = []
        for marker in self.markers + self.lesser * lesser:
            found = [root]
            for depth, part in enumerate(marker.split("/")):
                found = [path for folder in found for path in matching(folder, part)]
                # Of a model for each moment, the first serves.
                found = [*filter(Path.is_dir, found)][:1] if self.several and depth == 0 and "/" in marker else found
            files += [path for path in found if path.is_file() and opens_with(path, self.signature)]
            if files and not self.several:
                break
        return [*dict.fromkeys(files)]

    def root_of(self, file: Path) -> Path | None:
        """The folder of the capture that `file` marks, if it is one of this layout's."""
        markers = (marker for marker in self.markers + self.lesser if Path(str(file).lower()).match(marker.lower()))
        if not (depths := [marker.count("/") for marker in markers]):
            return None
        return colmap.root_above(file.parent) if self.several else file.parents[max(depths)]


def opens_with(path: Path, pattern: bytes) -> bool:
    with reading(path), path.open("rb") as file:
        return re.search(pattern, file.read(SIGNATURE_BYTES)) is not None


def matching(folder: Path, pattern: str) -> list[Path]:
    if "*" not in pattern:
        return [child(folder, pattern)]
    return [path for path in entries(folder) if fnmatchcase(path.name.lower(), pattern)]


# Where several match, the first wins: ns-process-data and others leave their COLMAP model behind.
LAYOUTS = (
    Layout("nerfstudio", ("transforms.json",), transforms.read, lesser=("transforms_train.json",)),
    Layout("dynamic-3d-gaussians", ("train_meta.json",), dynamic_gaussians.read),
    Layout("colmap-panorama", colmap.PANORAMA_MARKERS, colmap.read, several=True, as_stored=True),
    Layout("colmap", colmap.MARKERS, colmap.read, lesser=colmap.LESSER_MARKERS, several=True, as_stored=True),
    Layout("llff", ("poses_bounds.npy",), llff.read, as_stored=True),
    Layout("easymocap", ("optimized/extri.yml", "extri.yml", "optimized/intri.yml", "intri.yml"), easymocap.read),
    Layout("panoptic", ("calibration_*.json",), panoptic.read),
    Layout("immersive", ("models.json",), immersive.read),
    Layout("anipose", ("*.toml", "calibration/*.toml"), anipose.read, rb"(?m)^\s*matrix\s*="),
    Layout("openmvg", openmvg.MARKERS, openmvg.read, as_stored=True),
    Layout("360roam", ("pose_c2w.json",), pose_lists.read_360roam, as_stored=True),
    Layout("ricoh360", ("output_dir/colmap/cameras.txt",), colmap.read_ricoh360, as_stored=True),
    Layout("omniblender", ("transform.json",), pose_lists.read_omniblender),
    Layout("opensfm", opensfm.MARKERS, opensfm.read, as_stored=True),
    Layout("metashape", ("*.xml",), metashape.read, rb"<chunk|<!DOCTYPE document", as_stored=True),
)
OPENGL_LAYOUTS = ("nerfstudio", "omniblender")
LOOKED_FOR = ", ".join(f"{layout.markers[0]} ({layout.name})" for layout in LAYOUTS)


def recognize(path: Path, wanted: str | None) -> tuple[Path, Layout, list[Path], list[str]]:
    """The capture's folder, its layout, the files that gave the layout away, and the other layouts that match."""
    layouts = [layout for layout in LAYOUTS if wanted in (None, layout.name)]
    if not layouts:
        raise ValueError(f"there is no layout {wanted!r}; choose from {', '.join(layout.name for layout in LAYOUTS)}")
    if (file := colmap.named_model(path) or path).is_file():
        file = file.parent.resolve() / file.name
        # A nerfstudio file may have any name.
        if not wanted and file.suffix.lower() == ".json" and opens_with(file, NERFSTUDIO_KEYS):
            return file.parent, layouts[0], [file], []
        for layout in sorted(layouts, key=lambda layout: not any(map(file.match, layout.markers))):
            if root := layout.root_of(file):
                return root, layout, [file], []
        if wanted or file.suffix.lower() == ".json":
            return file.parent, layouts[0], [file], []
    root = path.resolve()
    found = [(layout, files) for layout in layouts if (files := layout.find(root))]
    if not found:
        if wanted:
            raise ValueError(f"the layout {wanted} needs one of {', '.join(layouts[0].markers)}")
        cause = "no capture recognized" if path.exists() else "no such folder"
        raise ValueError(unread_poses(path) or advice(path) or f"{cause}; looked for {LOOKED_FOR}")
    found.sort(key=lambda pair: bool(pair[0].lesser) and not pair[0].find(root, lesser=False))
    layout, files = found[0]
    if len(files) > 1 and not layout.several:
        names = listing([str(file.relative_to(root)) for file in files])
        raise ValueError(f"it holds several calibrations ({names}); give the path of one in place of the folder")
    return root, layout, files, [other.name for other, _ in found[1:]]


def unread_poses(path: Path) -> str | None:
    """Say what to do with RealityCapture's own exports, if there are any."""
    files = [file for folder in (path, child(path, "images")) for file in entries(folder)] or [path]
    for file in (file for file in files if file.suffix.lower() in (".csv", ".xmp") and file.is_file()):
        if opens_with(file, REALITY_CAPTURE):
            return (
                f"{file.name} has poses from RealityCapture or RealityScan; export its registration as COLMAP instead"
            )
    return None
