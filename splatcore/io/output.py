"""New files appear whole or not at all, and never replace one that is there without a word."""

import errno
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from splatcore.errors import InputError

AGAIN = "try again."
REMEDIES = {
    errno.ENOSPC: "Make room on that disk",
    errno.EDQUOT: "Make room within your quota",
    errno.EFBIG: "Lift the limit on a file's size, which comes from ulimit -f or from the disk's format",
}
"""For each way in which a disk can be full."""


def refuse_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise InputError(f"{path} already exists: choose another name, or delete it.")


def earlier_name(path: Path) -> Path:
    """Return a free name under which to keep a file that is to be replaced, such as `splat.earlier-1.ply`."""
    names = (path.with_name(f"{path.stem}.earlier-{number}{path.suffix}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def writing(place: Path, next_step: Callable[[], str] = lambda: AGAIN) -> Iterator[None]:
    """Turn a failure to write in `place` into an `InputError` with its cause, its remedy and what to do after that."""
    try:
        yield
    except OSError as error:
        named = Path(error.filename) if isinstance(error.filename, str) else place
        if named.is_absolute() and not named.is_relative_to(place.absolute()):
            place = named  # Such as a cache, or a temporary file on another disk.
        cause, remedy = error.strerror or error, REMEDIES.get(error.errno or 0, "Mend that")
        raise InputError(f"{place} cannot be written: {cause}. {remedy}, then {next_step()}") from None


@contextmanager
def staged(folder: Path, next_step: str = AGAIN) -> Iterator[Path]:
    """Yield a hidden folder, whose files move into `folder` if no error is raised."""
    with writing(folder, lambda: next_step):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
            yield Path(staging)
            for file in Path(staging).iterdir():
                file.rename(folder / file.name)
