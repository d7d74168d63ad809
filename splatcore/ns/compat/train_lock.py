"""A lock for nerfstudio's training loop that the viewer also gets its turn at.

The loop releases its lock and takes it again at once, which with a plain lock starves the viewer.
"""

from threading import Lock


class FairLock:
    """Whoever waits for it gets it before the one who released it can take it again."""

    def __init__(self) -> None:
        self._next, self._held = Lock(), Lock()

    def __enter__(self) -> None:
        with self._next:
            self._held.acquire()

    def __exit__(self, *exception: object) -> None:
        self._held.release()
