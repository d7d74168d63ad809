"""Niantic's SPZ files. Their axes are right, up and back, where a PLY's are right, down and forward.

gsply codes the attributes. It knows nothing of axes, nor of version 4's fourth SH degree, and so is handed version 3.
"""

import gzip
import math
import struct
import tempfile
import warnings
import zlib
from pathlib import Path

import gsply
import numpy as np
from jaxtyping import Float

from splatcore.errors import InputError
from splatcore.io.output import writing

BITS, LOG_SCALES = 23, (-10.0, 5.94)  # of a position's magnitude; the sizes that it can store
CLIPPED = 0.01  # the greatest share of Gaussians whose size may change
MAGIC, VERSIONS, MAX_DEGREE = b"NGSP", (2, 3, 4), 3
_HEADER = struct.Struct("<4sIIBBBB")  # magic, version, count, SH degree, fractional bits, flags, version 4's streams
_LONG_HEADER = 32  # bytes, in version 4
_HAS_EXTENSIONS, _AXES_EXTENSION = 0x2, 0xADBE0003
# The directions of x, y and z, by their number in that extension. 0 leaves them as SPZ's own.
_SYSTEMS = "RUB LDB RDB LUB RUB LDF RDF LUF RUF LFD RFD LFU RFU LBD RBD LBU RBU"
_DIRECTIONS = {"R": (1, 0, 0), "L": (-1, 0, 0), "D": (0, 1, 0), "U": (0, -1, 0), "F": (0, 0, 1), "B": (0, 0, -1)}


def to_ply_axes(system: int = 0) -> Float[np.ndarray, "3 3"]:
    """Return the matrix that takes a file's coordinates to a PLY's. For SPZ's own axes it is its own inverse."""
    return np.array([_DIRECTIONS[letter] for letter in _SYSTEMS.split()[system]], float).T


def write_spz(path: Path, data: gsply.GSData) -> None:
    """Write version 3, which most viewers read. The data must be in SPZ's axes already."""
    longest, bits = data.scales.max(1), BITS - math.frexp(np.abs(data.means).max(initial=1))[1]
    if bits < 1 or np.count_nonzero(longest != longest.clip(*LOG_SCALES)) > CLIPPED * len(longest):
        raise InputError("SPZ cannot hold a scene in these units: it is made for metres. Export PLY instead.")
    gsply.write_spz(path, data, fractional_bits=bits)


def read_spz(path: Path) -> tuple[gsply.GSData, Float[np.ndarray, "3 3"]]:
    """Return the Gaussians as they are stored, and the matrix to a PLY's axes. A damaged file raises ValueError."""
    try:
        content = path.read_bytes()
        content = content if content.startswith(MAGIC) else gzip.decompress(content)
        magic, version, count, degree, bits, flags, streams = _HEADER.unpack_from(content)
        if magic != MAGIC or degree > MAX_DEGREE + 1:
            raise ValueError
        if version not in VERSIONS:
            raise InputError(f"{path} is of SPZ version {version}, and this release reads versions 2 to 4.")
        fixed, sh_bytes = count * (19 if version == 2 else 20), 3 * ((degree + 1) ** 2 - 1)
        size = fixed + count * sh_bytes
        if version == 4:
            body, extensions = _unpack_streams(content, streams, size)
        else:
            body, extensions = content[_HEADER.size :][:size], content[_HEADER.size + size :]
        axes = to_ply_axes(_system(extensions) if flags & _HAS_EXTENSIONS else 0)
    except (struct.error, zlib.error, IndexError) as error:
        raise ValueError from error
    if degree > MAX_DEGREE:
        warnings.warn(f"{path} has SH of degree {degree}, of which {MAX_DEGREE} degrees are read.", stacklevel=3)
        sh, degree = np.frombuffer(body, np.uint8, offset=fixed).reshape(count, sh_bytes), MAX_DEGREE
        body = body[:fixed] + sh[:, : 3 * ((degree + 1) ** 2 - 1)].tobytes()
    with writing(Path(tempfile.gettempdir())), tempfile.NamedTemporaryFile(suffix=".spz") as plain:
        plain.write(gzip.compress(_HEADER.pack(MAGIC, min(version, 3), count, degree, bits, 0, 0) + body, 0))
        plain.flush()
        return gsply.read_spz(plain.name), axes


def _unpack_streams(content: bytes, streams: int, size: int) -> tuple[bytes, bytes]:
    """Return a version 4 file's attributes, which are a Zstandard stream each, and its extensions."""
    from compression import zstd

    (table,) = struct.unpack_from("<I", content, _HEADER.size)
    start, body = table + 16 * streams, b""
    for packed, _ in struct.iter_unpack("<QQ", content[table:start]):
        try:
            body += zstd.ZstdDecompressor().decompress(content[start : start + packed], size + 1 - len(body))
        except zstd.ZstdError as error:
            raise ValueError from error
        start += packed
    if len(body) != size or start > len(content):
        raise ValueError
    return body, content[_LONG_HEADER:table]


def _system(extensions: bytes) -> int:
    """Return the number of the coordinate system that a file's extensions name, or 0. Each is a type and a length."""
    while extensions:
        kind, length = struct.unpack_from("<II", extensions)
        if kind == _AXES_EXTENSION:
            return int(struct.unpack_from("<I", extensions, 8)[0])
        extensions = extensions[8 + length :]
    return 0
