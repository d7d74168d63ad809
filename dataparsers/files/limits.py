"""The largest inputs that are accepted. Each is checked before the work that it bounds."""

from pathlib import Path

from splatcore.errors import InputError

MAX_CAMERAS = 20_000
MAX_FOLDERS = 500_000
MAX_PIXELS = 150_000_000  # a 16K panorama has 134 million
MAX_CALIBRATION_BYTES = 512 * 2**20
MAX_MODEL_BYTES = 4 * 2**30  # point clouds and COLMAP's files, which are far more compact in memory than JSON


def check_cameras(count: int) -> None:
    if not count:
        raise ValueError("it lists no cameras with a pose")
    if count > MAX_CAMERAS:
        raise ValueError(f"{count:,} cameras are over the limit of {MAX_CAMERAS:,}")


def check_pixels(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path}: {width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def check_bytes(path: Path, limit: int = MAX_CALIBRATION_BYTES) -> None:
    if (size := path.stat().st_size) > limit:
        raise InputError(f"{path}: {size / 2**20:,.0f} MiB is over the limit of {limit // 2**20:,} MiB")
