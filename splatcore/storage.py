"""Files that are whole or absent, whenever the process dies, and a folder that one process writes."""

import io
import json
import os
import pickle
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from torch.utils._pytree import tree_leaves

from splatcore.errors import InputError

PARTIAL = ".partial"


def partial_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}{PARTIAL}"


def sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def write_whole(path: Path, data: bytes | memoryview, staging: Path | None = None) -> None:
    """`staging` is the folder for the file while it is written, if not its own."""
    partial = partial_in(staging or path.parent)
    try:
        partial.write_bytes(data)
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_report(folder: Path, seconds: float, report: dict[str, Any]) -> None:
    write_whole(folder / "report.json", json.dumps({"seconds": round(seconds, 3), **report}, indent=1).encode())


def require_finite(*values: Any) -> None:
    tensors = [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor) and leaf.is_floating_point()]
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise InputError("The fit diverged: its loss is no longer a number. Nothing from after that was stored.")


def save_state(path: Path, state: dict[str, Any], staging: Path | None = None) -> None:
    """Of tensors and plain values only."""
    require_finite(state)
    buffer = io.BytesIO()  # Given a path, PyTorch reports a full disk as a RuntimeError with no cause.
    torch.save(state, buffer)
    write_whole(path, buffer.getbuffer(), staging)


def load_state(path: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
    except RuntimeError, EOFError, OSError, pickle.UnpicklingError:
        raise InputError(f"{path} is damaged or cannot be read.") from None
    return state


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    """The lock goes with the process, so a killed run leaves none. What it left half written is swept away."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock", thread_local=False).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing {folder}.") from None
    with lock:
        for leftover in folder.rglob(f".*{PARTIAL}*"):
            leftover.unlink()
        yield
