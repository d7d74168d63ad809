"""What nerfstudio's commands write, so that nothing is replaced silently and a failure to write has a plain cause.

They open each file over whatever is there, some through FFmpeg. Refusing would break every script that runs one twice,
so the earlier files are moved to new names first, and the command says where.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from splatcore.errors import InputError
from splatcore.io.origin import ORIGIN
from splatcore.io.output import earlier_name, writing

PROBE = 2**20  # bytes


@dataclass(frozen=True)
class Outputs:
    place: Path
    """What the user named."""
    files: list[Path] = field(default_factory=list)
    folder: Path | None = None
    patterns: list[str] = field(default_factory=list)
    """Those of a series of pictures in `folder`."""

    def series(self) -> set[Path]:
        found = (path for pattern in self.patterns for path in self.folder.glob(pattern)) if self.folder else ()
        return {path for path in found if path.is_file()}


def outputs_of(name: str, command: Any) -> Outputs:
    """Return what the command of this class would write."""
    if name == "ExportGaussianSplat":
        file = command.output_dir / command.output_filename
        return Outputs(file, [file, file.with_name(f"{file.name}.{ORIGIN}")])
    if name == "ExportCameraPoses":
        return Outputs(command.output_dir, [command.output_dir / f"transforms_{x}.json" for x in ("train", "eval")])
    path = command.output_path
    if name == "ComputePSNR":
        return Outputs(path, [path], command.render_output_path, ["eval_img_*.png"])
    suffix = "png" if command.image_format == "png" else "jpg"
    if name == "DatasetRender":
        kinds = command.rendered_output_names or ["gt-rgb", "rgb", "depth", "accumulation"]
        ends = [f"{kind}/**/*.{'npy.gz' if kind.startswith('raw-') else suffix}" for kind in kinds]
        return Outputs(path, [], path, [f"{split}/{end}" for split in command.split.split("+") for end in ends])
    if command.output_format == "images":
        return Outputs(path, [], path.parent / path.stem, [f"{'[0-9]' * 5}*.{suffix}"])
    if name == "RenderCameraPath" and (not path.suffix or _is_stereo(command.camera_path_filename)):
        path = path.with_suffix(".mp4")
    return Outputs(path, [path])


def _is_stereo(camera_path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):  # The command itself reports these.
        return json.loads(camera_path.read_bytes()).get("camera_type") in ("omnidirectional", "vr180")
    return False


@contextmanager
def replacing(outputs: Outputs) -> Iterator[None]:
    """Keep the earlier files while a command writes. If it fails, a half-written file goes and the earlier returns.

    A series that was begun is left as far as it got.
    """
    moved, finished = dict[Path, Path](), False
    with writing(outputs.place):
        files = {file: earlier_name(file) for file in outputs.files if file.is_file()}
        series, store = outputs.series(), _new_folder(outputs.folder or Path())
        for old, new in (files | {file: store / file.relative_to(outputs.folder or "") for file in series}).items():
            new.parent.mkdir(parents=True, exist_ok=True)
            moved[old] = old.rename(new)
        try:
            with _plain_causes(outputs):
                yield
            finished = True
        finally:
            if not finished:
                for file in filter(Path.is_file, outputs.files):
                    file.unlink()
                for old in [*files, *(() if outputs.series() else series)]:
                    os.renames(moved.pop(old), old)
            for old in sorted(files.keys() & moved.keys()):
                print(f"The earlier {old} is kept as {moved[old].name}.")
            if series & moved.keys():
                print(f"The {len(series)} earlier pictures are kept in {store}.")


def _new_folder(parent: Path) -> Path:
    return next(folder for number in count(1) if not (folder := parent / f"earlier-{number}").exists())


@contextmanager
def _plain_causes(outputs: Outputs) -> Iterator[None]:
    """FFmpeg writes in a process of its own, whose failure arrives as text or as a broken pipe. Writing a little more
    to its file gives the cause.
    """
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:  # It may be an input, such as a path.
        raise InputError(f"{error.filename} cannot be opened: {error.strerror}.") from None
    except BrokenPipeError, RuntimeError:
        for file in filter(Path.exists, outputs.files):
            with file.open("ab") as stream:
                stream.write(bytes(PROBE))
        raise
