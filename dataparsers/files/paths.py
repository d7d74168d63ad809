"""Paths, names and failures, as every reader treats them."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, reduce
from pathlib import Path, PureWindowsPath

import numpy as np

from dataparsers.files.limits import check_bytes
from splatcore.errors import InputError

IMAGE_SUFFIXES = frozenset(
    {
        ".avif",
        ".bmp",
        ".exr",
        ".jfif",
        ".jp2",
        ".jpeg",
        ".jpg",
        ".pgm",
        ".png",
        ".ppm",
        ".tga",
        ".tif",
        ".tiff",
        ".webp",
    }
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ts", ".webm"}
    | {".wmv", ".y4m"}
)
# The kinds of picture and video that cannot be read, and what to do with each.
UNREADABLE: dict[str, str] = {
    suffix: advice
    for suffixes, advice in {
        ".heic .heif .hif": "convert HEIC photos to JPEG or PNG, with heif-convert for example",
        ".jxl": "convert JPEG XL pictures to PNG, with djxl for example",
        ".dpx .hdr .psd": "export these pictures as PNG or TIFF",
        ".3fr .arw .cr2 .cr3 .dng .gpr .iiq .nef .nrw .orf .pef .raf .raw .rw2 .srw": (
            "develop raw photos to JPEG or TIFF, all with the same settings"
        ),
        ".ari .arx .braw .cine .crm .nev .r3d": "export raw video as ProRes or H.264 with the camera maker's software",
        ".h264 .h265 .hevc": "put a bare video stream in a container: ffmpeg -r RATE -i FILE -c copy OUT.mp4",
        ".360 .insp .insv .osv": "stitch it with the camera's own software and export it as equirectangular",
    }.items()
    for suffix in suffixes.split()
}
# What Python and NumPy raise when a file is absent or its contents have the wrong shape or type.
BAD_CONTENT = (OSError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


@contextmanager
def reading(path: Path, *library_errors: type[Exception]) -> Iterator[None]:
    """Turn a failure to read or make sense of `path` into one line that names it."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}: the key {error} is missing") from error
    except BAD_CONTENT + library_errors as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(f"{path}: {' '.join(cause.split())}") from error


def read_text(path: Path) -> str:
    with reading(path):
        check_bytes(path)
        return path.read_text(encoding="utf-8-sig")


def read_array(path: Path) -> np.ndarray:
    """Read a `.npy` file. Mapping it refuses pickles, and headers that claim more than the file holds."""
    with reading(path, EOFError):
        return np.array(np.lib.format.open_memmap(path, "r"))


def forward_slashes(path: str) -> str:
    return path.replace("\\", "/")


def is_absolute(reference: str) -> bool:
    """Say whether a path is absolute, on whichever system wrote it."""
    return bool(PureWindowsPath(reference).root)


def composed(name: str | Path) -> str:
    """Return a name in Unicode's composed form.

    macOS stores an accent apart from its letter, and most programs do not.
    """
    return unicodedata.normalize("NFC", str(name))


def folded(name: str) -> str:
    """Return a name in the form in which Windows and macOS compare it."""
    return composed(name).lower()


def child(folder: Path, name: str) -> Path:
    """Return the entry of a folder that has this name, in any letter case. It need not exist."""
    exact = folder / name
    return exact if exact.exists() else _spellings(folder, _changed(folder)).get(folded(name), exact)


def _changed(folder: Path) -> int:
    return folder.stat().st_mtime_ns if folder.is_dir() else 0


@lru_cache(64)
def _spellings(folder: Path, changed: int) -> dict[str, Path]:
    return {folded(path.name): path for path in entries(folder)}


def locate(folder: Path, reference: str) -> Path:
    """The path that a calibration file means, whichever system wrote it. Links are not followed.

    If an absolute path is stale, its longest tail that exists in or beside `folder` serves.
    """
    written = Path(forward_slashes(reference))
    places = [Path(os.path.normpath(folder / written))]
    if is_absolute(reference):
        tails = [Path(*written.parts[start:]) for start in range(1, len(written.parts))]
        places += [folder / tail for tail in tails] + [folder.parent / tail for tail in tails[:-1]]
        places += [folder / media / written.name for media in ("images", "videos")]
    spelled = (place if place.exists() else reduce(child, place.parts[1:], Path(place.parts[0])) for place in places)
    return next(filter(Path.exists, spelled), places[0])


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts cam2 before cam10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in natural order and without hidden files. An absent folder holds nothing."""
    with reading(folder):
        found = [path for path in folder.iterdir() if not path.name.startswith(".")] if folder.is_dir() else []
    return sorted(found, key=lambda path: natural_order(path.name))


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def without_extension(path: Path) -> Path:
    """Drop the extension of an image or a video, but no other: `take.2` is a name."""
    return path.with_suffix("") if is_image(path) or is_video(path) or path.suffix.lower() in UNREADABLE else path


def view_names(paths: Sequence[Path]) -> list[str]:
    """Name each file or folder by its path below the folder that holds them all, so no name leads outside."""
    shared = os.path.commonpath([path.parent for path in paths])
    return [without_extension(path).relative_to(shared).as_posix() for path in paths]
