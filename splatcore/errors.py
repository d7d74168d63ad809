"""The one error that users see as a message rather than a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A capture, file or option cannot be used. The message is one line that names the cause."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Where a command enters our code: an `InputError` ends the process with its message alone."""
    try:
        yield
    except InputError as error:
        raise SystemExit(f"Error: {error}") from None
