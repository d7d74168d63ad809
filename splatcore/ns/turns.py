"""A lock that the training loop cannot keep from the viewer by taking it again at once."""

from threading import Lock


class Turns:
    def __init__(self) -> None:
        self._next, self._held = Lock(), Lock()

    def __enter__(self) -> None:
        with self._next:
            self._held.acquire()

    def __exit__(self, *exception: object) -> None:
        self._held.release()
