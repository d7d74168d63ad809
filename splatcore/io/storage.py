"""Files that are whole or absent, whenever the process dies, and a folder that one process writes."""

import io
import json
import os
import pickle
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from torch.utils._pytree import tree_leaves

from splatcore.errors import InputError

PARTIAL = ".partial"
RESTORE = "Put back a copy of it, or fit the capture in a new run."
PACKAGE = "nerfstudio-packuv-padgs"
# Keys in the files of release 3cfc1f7, and their names now.
_RENAMED = {
    "adam_warmth": "adam_correction",
    "crowded_out": "removed_by_max_k",
    "presence": "importance",
    "pull": "screen_gradient",
    "settled": "references",
    "unfinished": "residual_masks",
}


def partial_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}{PARTIAL}"


def sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def write_whole(path: Path, data: bytes | memoryview, staging: Path | None = None) -> None:
    """Write a file atomically: in full under another name, in `staging` or else its own folder, and then renamed."""
    partial = partial_in(staging or path.parent)
    try:
        partial.write_bytes(data)
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_report(folder: Path, seconds: float, report: dict[str, Any]) -> None:
    content = {"version": version(PACKAGE), "seconds": round(seconds, 3), **report}
    write_whole(folder / "report.json", json.dumps(content, indent=1).encode())


def require_finite(*values: Any) -> None:
    """Refuse to go on if any tensor among these values, at any depth, is not finite."""
    tensors = [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor) and leaf.is_floating_point()]
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise InputError("The fit diverged: its loss is no longer a number. Nothing from after that was stored.")


def save_state(path: Path, state: dict[str, Any], staging: Path | None = None) -> None:
    """Write tensors and plain values atomically, unless any is not finite."""
    require_finite(state)
    buffer = io.BytesIO()  # Given a path, PyTorch reports a full disk as a RuntimeError with no cause.
    torch.save(state, buffer)
    write_whole(path, buffer.getbuffer(), staging)


def load_state(path: Path, advice: str = RESTORE) -> dict[str, Any]:
    """Read what `save_state` wrote in this release or an earlier one. The file cannot run code."""
    check_state(path, advice)
    try:
        state: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
    except RuntimeError, EOFError, OSError, pickle.UnpicklingError:
        raise InputError(f"{path} is damaged or cannot be read.") from None
    return dict(_migrated(state))


def check_state(path: Path, advice: str = RESTORE) -> None:
    """Refuse a damaged file of PyTorch's. It is a zip archive, whose checksums PyTorch writes but never reads."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is None:
                return
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError:
        pass
    raise InputError(f"{path} is damaged: it fails its checksums. {advice}")


def _migrated(value: Any) -> Any:
    """Give every key, at any depth, its present name. A key may have a prefix, as in `anchors.pull`."""
    if not isinstance(value, dict):
        return value
    renamed = {}
    for key, item in value.items():
        prefix, dot, name = key.rpartition(".") if isinstance(key, str) else ("", "", "")
        renamed[prefix + dot + _RENAMED[name] if name in _RENAMED else key] = _migrated(item)
    return renamed


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    """Lock a folder, and delete what a killed process left half written there. The lock ends with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock", thread_local=False).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing {folder}.") from None
    with lock:
        for leftover in folder.rglob(f".*{PARTIAL}*"):
            leftover.unlink()
        yield
