"""New files appear whole or not at all, and never replace one that is there."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av

from splatcore.errors import InputError


def refuse_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise InputError(f"{path} already exists: choose another name, or delete it.")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder, whose files move into `folder` if no error is raised."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
            yield Path(staging)
            for file in Path(staging).iterdir():
                file.rename(folder / file.name)
    except (OSError, av.FFmpegError) as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None
