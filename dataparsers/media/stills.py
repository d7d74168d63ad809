"""Decoding one image file, as it is stored. OpenCV is fastest, so it takes what it can read."""

from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np
from jaxtyping import Shaped

from dataparsers.files.paths import reading
from dataparsers.media.header import Header, open_image, read_header
from dataparsers.media.pixels import Pixels, premultiplied
from dataparsers.media.profiles import in_srgb, srgb_transform

JPEG_FORMATS = ("JPEG", "MPO")  # MPO is a JPEG that has previews or a gain map after it.
OPENCV_FORMATS = (*JPEG_FORMATS, "BMP", "PNG", "PPM", "TIFF", "WEBP")
REDUCTIONS = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


def read_still(path: Path, header: Header, width: int | None = None) -> Pixels:
    """Return a file's picture. A JPEG decodes much faster at a fraction of its size, if a smaller `width` will do."""
    fractions = REDUCTIONS if width and header.format in JPEG_FORMATS else {}
    flags = next((flag for by, flag in fractions.items() if by * (width or 0) <= header.size[0]), cv2.IMREAD_COLOR)
    inks = header.icc_profile[16:20] == b"CMYK"
    if header.format in OPENCV_FORMATS and not header.transparent and not inks:
        pixels = cv2.cvtColor(_by_opencv(path, header, flags), cv2.COLOR_BGR2RGB)
    else:
        pixels = _straight(path, header)
    return premultiplied(in_srgb(pixels, header.icc_profile))


def decode_image(path: Path, flags: int) -> Shaped[np.ndarray, "height width ..."]:
    """Return the stored numbers of a mask or a depth map, as OpenCV's `flags` ask for them."""
    header = read_header(path)
    if header.format in OPENCV_FORMATS:
        return _by_opencv(path, header, flags)
    pixels = _straight(path, header)
    if flags == cv2.IMREAD_UNCHANGED and header.transparent:
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if flags & cv2.IMREAD_COLOR else cv2.COLOR_RGB2GRAY)


def read_matte(path: Path) -> Shaped[np.ndarray, "height width"]:
    """Return a file's alpha channel if it has any transparency, and otherwise its grey levels, in 8 bits."""
    header = read_header(path)
    if header.transparent and (pixels := premultiplied(_straight(path, header))).shape[2] == 4:
        return np.ascontiguousarray(pixels[..., 3])
    return decode_image(path, cv2.IMREAD_GRAYSCALE)


def is_damaged(path: Path, header: Header) -> bool:
    """Say whether a JPEG's compressed data is broken. libjpeg decodes such a file to garbage, with no error."""
    return header.format in JPEG_FORMATS and _fails_to_decode(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4096)
def _fails_to_decode(path: Path, version: int) -> bool:
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.thread_count, decoder.options = 1, {"err_detect": "explode", "lowres": "3"}
    try:
        decoder.decode(av.Packet(path.read_bytes()))
    except av.FFmpegError as error:
        return isinstance(error, av.InvalidDataError)  # Other errors mean a kind of JPEG that FFmpeg lacks.
    return False


def _by_opencv(path: Path, header: Header, flags: int) -> Shaped[np.ndarray, "height width ..."]:
    with reading(path, cv2.error):
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
        if pixels is None:
            raise ValueError("the image cannot be decoded")
    return _as_stored(pixels, header)


def _as_stored(pixels: np.ndarray, header: Header) -> np.ndarray:
    """Both OpenCV and Pillow always turn a TIFF upright."""
    return header.orientation.inverse.apply(pixels) if header.format == "TIFF" else pixels


def _straight(path: Path, header: Header) -> Pixels:
    """Return RGB, or RGBA whose colours are not multiplied by alpha."""
    if header.format == "EXR":
        return _exr(path)
    with open_image(path) as image:
        if image.mode.startswith("I;16"):  # Pillow's own conversion would clip these at 255.
            levels = np.asarray(image)
            alpha = 255 * (levels != image.info.get("transparency", -1))
            return np.dstack([*[levels >> 8] * 3, alpha]).astype(np.uint8)
        if image.mode == "CMYK" and (inks := srgb_transform(header.icc_profile)) and inks.input_mode == "CMYK":
            image = inks.apply(image)
        return _as_stored(np.array(image.convert("RGBA" if header.transparent else "RGB")), header)


def _exr(path: Path) -> Pixels:
    """EXR holds linear light, premultiplied. It is clipped at 1, and encoded by the curve of IEC 61966-2-1."""
    with reading(path, av.FFmpegError), av.open(path, format="exr_pipe") as container:
        frame = next(container.decode(video=0))
    kind = np.float16 if frame.format.components[0].bits == 16 else np.float32
    planes = [np.frombuffer(plane, kind).reshape(frame.height, -1)[:, : frame.width] for plane in frame.planes]
    channels = np.nan_to_num(np.dstack([planes[part.plane] for part in frame.format.components]).astype(np.float32))
    colours = 3 if channels.shape[2] >= 3 else 1
    alpha = channels[..., colours:].clip(0, 1) if channels.shape[2] > colours else np.ones_like(channels[..., :1])
    light = np.broadcast_to(channels[..., :colours].clip(0, alpha) / alpha.clip(1e-6), (*alpha.shape[:2], 3))
    encoded = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    return np.round(255 * np.dstack([encoded, alpha])).astype(np.uint8)
