"""What an image file says of itself, read without decoding its pixels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av
from PIL import ExifTags, Image

from dataparsers.files.limits import MAX_PIXELS, check_pixels
from dataparsers.files.paths import BAD_CONTENT, reading
from dataparsers.media.orientation import AS_STORED, Orientation


@dataclass(frozen=True)
class Header:
    format: str
    """Pillow's name for it, or EXR."""
    size: tuple[int, int]
    """Width and height, as stored."""
    orientation: Orientation = AS_STORED
    transparent: bool = False
    """Whether there is an alpha channel or a transparent colour."""
    icc_profile: bytes = b""
    xmp: bytes = b""


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open a file with Pillow. Any failure, then or in decoding, is an InputError."""
    # Pillow warns of sizes that are within our own limit, and of flaws in metadata that it reads all the same.
    with reading(path, SyntaxError, RuntimeError, EOFError), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        try:
            with Image.open(path) as image:
                check_pixels(path, *image.size)
                yield image
        except Image.UnidentifiedImageError as error:
            raise ValueError("the image cannot be decoded") from error
        except Image.DecompressionBombError as error:
            raise ValueError(f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels") from error


def read_header(path: Path) -> Header:
    if path.suffix.lower() == ".exr":
        return _exr_header(path)
    with open_image(path) as image:
        orientation = AS_STORED
        with suppress(SyntaxError, *BAD_CONTENT):
            # A PNG's own method would decode the whole picture, to look behind it.
            orientation = Orientation.of_exif(Image.Image.getexif(image).get(ExifTags.Base.Orientation))
        # Pillow gives a TIFF's size as it is shown.
        size = orientation.size(image.size) if image.format == "TIFF" else image.size
        profile, xmp = (_as_bytes(image.info.get(key)) for key in ("icc_profile", "xmp"))
        return Header(image.format or "", size, orientation, image.has_transparency_data, profile, xmp)


def _as_bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else value.encode() if isinstance(value, str) else b""


def _exr_header(path: Path) -> Header:
    with reading(path, av.FFmpegError), av.open(path, format="exr_pipe") as container:
        codec = container.streams.video[0].cctx
        if not (codec.width and codec.format):
            raise ValueError("the image cannot be decoded; save it with R, G and B channels and ZIP compression")
        check_pixels(path, codec.width, codec.height)
        return Header("EXR", (codec.width, codec.height), transparent=len(codec.format.components) in (2, 4))
