"""ICC profiles, such as Display P3 and Adobe RGB, converted to sRGB by Pillow's LittleCMS."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from dataparsers.media.pixels import Pixels

MODES = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}  # Pillow's, for each of ICC's colour spaces
PROBE_LEVELS = np.arange(0, 256, 15, dtype=np.uint8)
SAME = 1  # of 255. The many profiles of sRGB itself differ by this much.


@lru_cache(maxsize=32)
def srgb_transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """Return the conversion to sRGB. It is None if the profile is sRGB already, or is absent or unusable."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = MODES[source.profile.xcolor_space.strip()]
        # Without its cache of the last colour, a transform can serve several threads.
        transform = ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except OSError, KeyError, ImageCms.PyCMSError:
        return None
    probe = np.stack(np.meshgrid(*[PROBE_LEVELS] * 3), -1).reshape(1, -1, 3)
    return None if mode == "RGB" and np.abs(_applied(transform, probe) - probe.astype(int)).max() <= SAME else transform


def in_srgb(pixels: Pixels, profile: bytes) -> Pixels:
    """Convert RGB or straight RGBA pixels from an RGB or a grey profile."""
    transform = srgb_transform(profile) if profile else None
    if transform is None or transform.input_mode == "CMYK":
        return pixels
    return np.dstack([_applied(transform, pixels[..., :3]), pixels[..., 3:]])


def _applied(transform: ImageCms.ImageCmsTransform, rgb: Pixels) -> Pixels:
    return np.asarray(transform.apply(Image.fromarray(rgb).convert(transform.input_mode)))
