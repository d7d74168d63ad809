"""Telling whether a capture is still the one that a fit started from."""

import hashlib
from collections.abc import Iterable

import numpy as np

from splatcore.cameras.photo import Photo
from splatcore.errors import InputError


def digest(photos: Iterable[Photo]) -> str:
    """Return a hash that tells whether a capture is still the one that a fit started from. Poses count to five
    decimals.
    """
    found = hashlib.sha256()
    for photo in photos:
        camera, lens = photo.camera, photo.camera.lens
        pose = np.array([*camera.rotation.flat, *camera.translation, lens.fx, lens.fy, lens.cx, lens.cy], np.float32)
        for part in (np.round(pose, 5) + 0, photo.pixels, photo.mask, photo.depth, photo.alpha):
            found.update(b"" if part is None else np.ascontiguousarray(part).data)
    return found.hexdigest()


def require_same(photos: Iterable[Photo], expected: str) -> None:
    if digest(photos) != expected:
        raise InputError("The capture's pictures, poses, masks or split are not those that this run was fitted to.")
