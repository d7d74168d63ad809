"""A video frame's colours as a player shows them on an sRGB screen, by FFmpeg's converters."""

from threading import Lock

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc
from PIL import Image, ImageFilter

from dataparsers.media.pixels import Pixels, premultiplied, resized

# swscale's BILINEAR | FULL_CHR_H_INT | ACCURATE_RND. Its default path darkens by a level and repeats chroma.
EXACT_COLOUR = 0x2 | 0x2000 | 0x40000
UNTAGGED = 2  # as a matrix, primaries or a transfer function, in ITU-T H.273
HD_LONG_SIDE, SD_SHORT_SIDE = 1280, 576  # pixels
HDR = (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084)  # HLG and PQ
WIDE_GAMUTS = (ColorPrimaries.BT2020, ColorPrimaries.SMPTE431, ColorPrimaries.SMPTE432)
TABLE_SIDE = 52  # so that a node lies on every fifth 8-bit level

_tables: dict[tuple[int, int, bytes], ImageFilter.Color3DLUT] = {}
_tables_lock = Lock()


def frame_pixels(frame: av.VideoFrame, size: tuple[int, int], exact: bool) -> Pixels:
    """Convert a frame to sRGB at this size."""
    transparent = any(component.is_alpha for component in frame.format.components)
    # Alpha must be multiplied in before the picture is shrunk.
    width, height = (frame.width, frame.height) if transparent else size
    pixels = frame.to_ndarray(
        format="rgba" if transparent else "rgb24",
        width=width,
        height=height,
        interpolation=EXACT_COLOUR if exact else "AREA",
        src_colorspace=_assumed_matrix(frame),
    )
    if frame.color_trc in HDR or frame.color_primaries in WIDE_GAMUTS:
        pixels = np.array(Image.fromarray(pixels).filter(_table(frame)))
    return resized(premultiplied(np.asarray(pixels, np.uint8)), size)


def _assumed_matrix(frame: av.VideoFrame) -> Colorspace | None:
    """FFmpeg takes all untagged video for BT.601, where players take high definition for BT.709."""
    if frame.colorspace != UNTAGGED or frame.format.is_rgb:
        return None
    if frame.color_trc in HDR or frame.color_primaries == ColorPrimaries.BT2020:
        return Colorspace.BT2020
    short, long = sorted((frame.width, frame.height))
    return Colorspace.ITU709 if long >= HD_LONG_SIDE or short > SD_SHORT_SIDE else None


def _table(frame: av.VideoFrame) -> ImageFilter.Color3DLUT:
    """swscale takes seconds to set up its tone mapping for each size of picture. So it maps one lattice of colours, and
    the table serves every camera and size.
    """
    mastering = frame.side_data.get("MASTERING_DISPLAY_METADATA")
    key = (frame.color_trc, frame.color_primaries, bytes(mastering) if mastering else b"")
    with _tables_lock:
        if key not in _tables:
            _tables[key] = _mapped_lattice(frame)
        return _tables[key]


def _mapped_lattice(frame: av.VideoFrame) -> ImageFilter.Color3DLUT:
    # The lattice is drawn over a copy of the frame, which keeps its tags and its mastering display's brightness.
    lattice = frame.reformat(TABLE_SIDE**2, TABLE_SIDE, "rgb48le")
    levels = np.linspace(0, 65535, TABLE_SIDE).round()
    colours = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], -1).reshape(TABLE_SIDE, -1)
    rows = np.zeros((TABLE_SIDE, lattice.planes[0].line_size // 2), "<u2")
    rows[:, : colours.shape[1]] = colours
    lattice.planes[0].update(rows.tobytes())
    if lattice.color_primaries == UNTAGGED:
        lattice.color_primaries = ColorPrimaries.BT2020
    if lattice.color_trc not in (*HDR, ColorTrc.IEC61966_2_1):
        lattice.color_trc = ColorTrc.BT709
    options = {"out_transfer": "bt709", "intent": "perceptual"} if frame.color_trc in HDR else {}
    graph = Graph()
    source = graph.add("buffer", video_size=f"{lattice.width}x{lattice.height}", pix_fmt="rgb48le", time_base="1")
    scale = graph.add("scale", out_primaries="bt709", **options)
    graph.link_nodes(source, scale, graph.add("format", "rgb48le"), graph.add("buffersink")).configure()
    graph.vpush(lattice)
    return ImageFilter.Color3DLUT(TABLE_SIDE, graph.vpull().to_ndarray().astype(np.float32).ravel() / 65535)
