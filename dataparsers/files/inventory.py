"""Every picture, video, mask and model in a capture's folder, listed once."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dataparsers.files.limits import MAX_FOLDERS
from dataparsers.files.paths import UNREADABLE, folded, is_image, is_video, natural_order, without_extension

MAX_DEPTH = 5
# Folders whose names say what they hold, and not which camera or moment. The earlier are preferred.
MEDIA_FOLDERS = ("videos", "hdvideos", "frames", "hdimgs", "images", "imgs", "ims", "videos-raw", ".", "input")
MEDIA_FOLDER = re.compile(
    r"(hd)?(videos?|frames|images?|imgs?|ims|photos|input|rgb|colou?r)(-raw|_(2|4|8|16))?|dcim|\d{3}gopro"
)
# COLMAP's and nerfstudio's folders, and RealityScan's layers.
MASK_FOLDER = re.compile(r"[._@#!]?masks?(_\d+)?")
MASK_AFFIX = re.compile(r"^mask[._-]|[._-]mask$|^mask$")
NOT_FOOTAGE = re.compile(r"(depths?|depth_maps|normals?|seg|mattes?|alphas?|flow|calibration)(_\d+)?")
MODEL_FILE = re.compile(r"cameras\.(bin|txt)|.*\.ply")


@dataclass
class Inventory:
    root: Path
    footage: dict[Path, list[Path]] = field(default_factory=dict)
    """Each folder's pictures and videos, in natural order."""
    masks: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    """Pictures that are something else by their folder's name, such as depth maps."""
    models: list[Path] = field(default_factory=list)
    """COLMAP models and point clouds."""
    unreadable: list[Path] = field(default_factory=list)

    @staticmethod
    def of(
        root: Path, posed: Collection[tuple[str, ...]] = (), mattes: Path | None = None, depth: int = MAX_DEPTH
    ) -> Inventory:
        """List a folder. `posed` holds the keys of the calibration's names, which are footage however they look."""
        found, named = Inventory(root), {part for key in posed for part in key}
        for folder, files in walk(root, depth):
            parts = [part for part in map(folded, folder.relative_to(root).parts) if part not in named]
            masks, others = (any(map(pattern.fullmatch, parts)) for pattern in (MASK_FOLDER, NOT_FOOTAGE))
            others |= mattes is not None and folder.is_relative_to(mattes)
            for file in files:
                if not (is_image(file) or is_video(file)):
                    found.unreadable += [file] * (file.suffix.lower() in UNREADABLE)
                    found.models += [file] * bool(MODEL_FILE.fullmatch(file.name.lower()))
                elif others:
                    found.others.append(file)
                elif masks or (MASK_AFFIX.search(stem := folded(file.stem)) and stem not in named):
                    found.masks.append(file)
                else:
                    found.footage.setdefault(folder, []).append(file)
        return found


def walk(root: Path, depth: int = MAX_DEPTH) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each folder and its files, through links, but not hidden ones or a run's."""
    seen: set[object] = set()
    for folder, below, names in root.walk(follow_symlinks=True):
        status = folder.stat()
        if (identity := (status.st_dev, status.st_ino or folder)) in seen or (seen and "cameras.pt" in names):
            below.clear()
            continue
        seen.add(identity)
        if len(seen) > MAX_FOLDERS:
            raise ValueError(f"it holds over {MAX_FOLDERS:,} folders; give the capture a folder of its own")
        shown = [name for name in below if not name.startswith(".") or name.lower() in (".mask", ".geometry")]
        # Links come last, so that a folder which is also linked to is known by its own name.
        shown.sort(key=lambda name: ((folder / name).is_symlink(), natural_order(name)))
        below[:] = shown if len(folder.parts) - len(root.parts) < depth else []
        yield folder, [folder / name for name in sorted(names, key=natural_order) if not name.startswith(".")]


def is_media_folder(name: str) -> bool:
    return MEDIA_FOLDER.fullmatch(folded(name)) is not None


def key_of(path: Path) -> tuple[str, ...]:
    """Return the parts of a path that tell its camera and frame, so that `Images/Cam00/1.JPG` is ("cam00", "1")."""
    *folders, name = (folded(part).strip() for part in without_extension(path).parts or ("",))
    return *(part for part in folders if not is_media_folder(part)), name
