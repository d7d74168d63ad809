"""`packuv import`"""

from pathlib import Path
from typing import Annotated

from rich.progress import track
from tyro.conf import arg

from dataparsers.files.paths import entries, natural_order
from packuv_ns.core.format.codecs import DEFAULT_CODEC, CodecName
from packuv_ns.core.writing import write_scene
from splatcore.errors import InputError
from splatcore.io.splat_files import read_splats


def pack(
    paths: Annotated[list[Path], arg(metavar="PLYS... FILE")], /, fps: float = 30, codec: CodecName = DEFAULT_CODEC
) -> None:
    """Pack a sequence of PLY, compressed PLY or SPZ files into one scene.mkv. Values are rounded to its 8 or 16 bits.

    Args:
        paths: The files or a folder of them, which are taken in the natural order of their names; then a new file.
        fps: Frames a second.
        codec: All are lossless. plain is the paper's form: one whole FFV1 atlas a frame.
    """
    if len(paths) < 2:
        raise InputError("packuv import takes the PLY files or their folder, and then the file to write.")
    *plys, file = paths
    sources = sorted((found for path in plys for found in _splat_files(path)), key=lambda p: natural_order(str(p)))
    lost = write_scene(file, lambda: map(read_splats, track(sources, "Reading", transient=True)), fps, codec)
    print(f"Wrote {len(sources)} frames to {file}: {file.stat().st_size / len(sources) / 1e6:.3f} MB a frame.")
    print("\n".join(lost) or "No Gaussian was dropped.")


def _splat_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    found = [file for file in entries(path) if file.suffix.lower() in (".ply", ".spz")] if path.is_dir() else [path]
    if not found:
        raise InputError(f"{path} holds no .ply or .spz files.")
    if len({(file.suffix.lower(), ".compressed." in file.name.lower()) for file in found}) > 1:
        raise InputError(f"{path} mixes PLY, compressed PLY and SPZ files: name those of one kind.")
    return found
