"""Footage with no poses: what it is, and which command makes a capture of it."""

import shlex
from pathlib import Path

import numpy as np

from dataparsers.capture.capture import Capture
from dataparsers.files.inventory import Inventory
from dataparsers.files.paths import UNREADABLE, is_image, is_video
from dataparsers.files.tracks import Track, arrangements, track_at
from dataparsers.media.source import Media, open_media
from splatcore.cameras.photo import size_within
from splatcore.errors import InputError

UNSTITCHED_SUFFIXES = frozenset({".360", ".insp", ".insv", ".osv"})
STITCH = "raw dual-fisheye footage; stitch it with the camera's own software and export it as equirectangular"
PANORAMA_TOLERANCE = 0.04  # of the aspect ratio
PREVIEW_WIDTH, SEAM_PIXELS = 128, 1024 * 512
BLACK = 24  # of 255


def list_source(source: Path) -> Inventory:
    """List a folder of footage or, for one file, that file and the masks beside it."""
    if not source.is_file():
        return Inventory.of(source)
    masks = Inventory.of(source.parent, depth=1).masks
    if is_video(source) or is_image(source):
        return Inventory(source.parent, {source.parent: [*track_at(source).files]}, masks)
    return Inventory(source.parent, unreadable=[source] * (source.suffix.lower() in UNREADABLE))


def find_footage(inventory: Inventory) -> list[Track]:
    """Return the videos, or else the photos, that no calibration names."""
    options = [each.tracks for each in arrangements(inventory) if each.usual and each.kind in ("video", "image")]
    found = max(options, key=lambda tracks: min(len(tracks), 2), default=[])
    if not found and (file := next(iter(inventory.unreadable), None)):
        suffix = file.suffix.lower()
        raise InputError(f"{file}: {STITCH if suffix in UNSTITCHED_SUFFIXES else UNREADABLE[suffix]}")
    return found


def is_panoramic(media: Media) -> bool:
    return abs(media.size[0] / media.size[1] - 2) < PANORAMA_TOLERANCE


def wraps_around(media: Media) -> bool | None:
    """Whether a 2:1 picture's left edge continues its right edge, as a panorama's does. None if that is unclear."""
    pixels = media.preview(0, size_within(media.size, SEAM_PIXELS)).astype(float)
    media.close()
    steps = np.abs(pixels - np.roll(pixels, 1, axis=1)).mean((0, 2))
    unrelated = np.abs(pixels - np.roll(pixels, pixels.shape[1] // 2, axis=1)).mean()
    seam, usual = steps[0], np.percentile(steps[1:], 95)
    if seam < min(usual, unrelated / 4):
        return True
    return False if seam > max(2 * usual, unrelated / 2) else None


def check_stitched(media: Media) -> None:
    """Refuse two lit circles side by side on black. A padded or night-time panorama is dark between them too."""
    width, height = media.size
    if not 1.7 < width / height < 2.1:
        return
    size = (PREVIEW_WIDTH, round(PREVIEW_WIDTH * height / width))
    brightness = media.preview(0, size).max(-1)
    media.close()
    radius = PREVIEW_WIDTH / 4
    # Some cameras put the circles at the top of a 16:9 picture.
    for middle in (size[1] / 2, radius):
        x, y = np.meshgrid((np.arange(size[0]) + 0.5) / radius % 2 - 1, (np.arange(size[1]) + 0.5 - middle) / radius)
        distance = np.hypot(x, y)
        outside = np.percentile(brightness[distance > 1.12], 90)
        caps = [np.percentile(brightness[(distance < 0.92) & (side * y > 0.7)], 60) for side in (-1, 1)]
        if outside < BLACK and min(caps) > max(BLACK, 2 * outside):
            raise InputError(f"{media.path}: {STITCH}")


def check_panoramas(capture: Capture) -> None:
    """Refuse what `padgs` cannot fit."""
    if capture.frame_count > 1:
        raise InputError(f"{capture.root} is video from fixed cameras: use ns-train packuv.")
    panorama = next((view for view in capture.views if view.camera.lens.panoramic), None)
    if panorama is None:
        raise InputError(f"{capture.root} has only pinhole photos, no equirectangular camera: use ns-train packuv.")
    check_stitched(panorama.media)


def advice(source: Path) -> str | None:
    """What to do with a file or folder in which no calibration was found, if it holds footage."""
    files = [track.files[0] for track in find_footage(list_source(source))]
    if not files:
        return None
    media, quoted = open_media(files[0]), shlex.quote(str(source))
    check_stitched(media)
    if is_video(files[0]) and len(files) > 1:
        if is_panoramic(media) and wraps_around(media):
            return f"it has 360° videos but no poses; run on one: padgs prepare {shlex.quote(str(files[0]))} OUT"
        return f"it has videos but no poses; run: packuv prepare {quoted} OUT"
    if is_panoramic(media):
        return f"it has 360° footage but no poses; run: padgs prepare {quoted} OUT"
    return (
        f"it has no poses, and {files[0].name} is an ordinary pinhole picture, not a 2:1 panorama for padgs prepare; "
        "packuv prepare needs a video from each of several cameras, and ns-process-data solves ordinary photos"
    )
