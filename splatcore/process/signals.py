"""Stopping cleanly on Ctrl-C and SIGTERM."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn


@contextmanager
def on_stop(handle: Callable[[int], object]) -> Iterator[None]:
    """Call `handle` with the number of the first SIGINT or SIGTERM. A second signal ends the process at once."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def first(number: int, frame: object) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_DFL)
        handle(number)

    previous = {number: signal.signal(number, first) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)


def exit_stopped(number: int, command: str) -> NoReturn:
    print(f"Stopped. To resume: {command}", file=sys.stderr)
    raise SystemExit(128 + number)
