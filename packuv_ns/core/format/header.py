"""The JSON that holds for a whole file, and the limits beyond which a file is refused."""

import math
from fractions import Fraction
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from packuv_ns.core.format.texels import WIDE

TAG = "PACKUV"
PLAIN, SLOTWISE, VERSION = 1, 2, 3  # the paper's plain form, changes slot by slot, and the newest
MAX_SIDE, MAX_LAYERS, MAX_SEEK_INTERVAL = 2048, 12, 1000
MIN_FPS, MAX_FPS = 1e-3, 1e7
MAX_RATE = 1000  # pictures a second; Matroska counts milliseconds
MAX_PICTURE_BYTES = 240_000_000  # FFmpeg takes no larger picture.
PLANE_COUNTS = (17, 26, 41, 62)  # for each SH degree

Positive = Annotated[float, Meta(gt=0)]
Level = Annotated[float, Meta(ge=0, le=1)]
Vector = Annotated[list[float], Meta(min_length=3, max_length=3)]
Axes = Annotated[list[Vector], Meta(min_length=3, max_length=3)]
Edges = Annotated[list[Annotated[int, Meta(ge=0, le=65535)]], Meta(min_length=1, max_length=MAX_SIDE)]


class Ranges(Struct):
    """The fields of a `Quantizer`."""

    origin: Vector
    axes: Axes
    core: Positive
    reach: Positive
    low: list[float]
    step: list[float]

    def __post_init__(self) -> None:
        if 2 * WIDE + len(self.low) not in PLANE_COUNTS or len(self.low) != len(self.step):
            raise ValueError(f"{len(self.low)} lows and {len(self.step)} steps fit no SH degree")


class GridEdges(Struct):
    """The fields of a `UVGrid`."""

    u_edges: Edges
    v_edges: Edges
    layers: Annotated[int, Meta(ge=1, le=MAX_LAYERS)]

    def __post_init__(self) -> None:
        if len(self.u_edges) % 2 ** ((self.layers - 1) // 2) or len(self.v_edges) % 2 ** (self.layers // 2):
            raise ValueError(
                f"{len(self.u_edges)}×{len(self.v_edges)} cells cannot be halved into {self.layers} layers"
            )


class Viewpoint(Struct):
    centre: Vector
    forward: Vector
    fov: Annotated[float, Meta(gt=0, lt=math.pi)]
    """From top to bottom, in radians."""


class Header(Struct, omit_defaults=True):
    version: Annotated[int, Meta(ge=1)]
    fps: Annotated[float, Meta(ge=MIN_FPS, le=MAX_FPS)]
    first_frame: Annotated[int, Meta(ge=0)]
    near: Positive
    quantizer: Ranges
    grid: GridEdges
    capacity: Annotated[int, Meta(ge=0)] | None = None
    """The most Gaussians that a frame may have."""
    seek_interval: Annotated[int, Meta(ge=1, le=MAX_SEEK_INTERVAL)] = 1
    frame_step: Annotated[int, Meta(ge=1)] = 1
    """How many of the capture's frames lie from one picture to the next."""
    loss: Annotated[float, Meta(ge=0)] = 0
    viewpoint: Viewpoint | None = None
    """Where a player starts."""
    upright_axes: Axes | None = None
    """Rows: the directions in the world that an upright export takes for right, ahead and up."""
    centre: Vector | None = None
    """The point that an upright export is centred on, where that is not the median of the first frame."""
    capture_origin: Vector | None = None
    """Where the world's origin lies in the capture's own coordinates, if those are too large for single precision."""
    backdrop: tuple[Level, Level, Level] | None = None
    """The colour of a stage that was keyed out, and that belongs behind the Gaussians."""

    def __post_init__(self) -> None:
        if self.version > PLAIN and (self.capacity is None or self.capacity > self.slots):
            raise ValueError(f"the capacity must be at most the atlas's {self.slots} slots, not {self.capacity}")

    @staticmethod
    def parse(text: str) -> Header:
        """Read a header from its JSON. Raises ValueError with the cause."""
        try:
            if (version := msgspec.json.decode(text, type=_Versioned).version) > VERSION:
                raise ValueError(f"it has format version {version}, and this release reads up to {VERSION}")
            return msgspec.json.decode(text, type=Header)
        except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
            raise ValueError(f"its header is invalid: {error}") from None

    def text(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def shape(self) -> tuple[int, int, int]:
        """The atlas's planes, rows and columns."""
        return 2 * WIDE + len(self.quantizer.low), len(self.grid.v_edges), 2 * len(self.grid.u_edges)

    @property
    def slots(self) -> int:
        return math.prod(self.shape[1:])

    @property
    def sh_degree(self) -> int:
        return PLANE_COUNTS.index(self.shape[0])

    @property
    def rate(self) -> Fraction:
        """The frame rate of the video track."""
        return Fraction(min(self.fps, MAX_RATE)).limit_denominator(1001)


class _Versioned(Struct):
    version: int
