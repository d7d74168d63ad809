"""Keeps Python's garbage collector from searching the libraries, which costs a command about half a second."""

import atexit
import gc
import sys


def spare_loaded_objects() -> None:
    """Only for our own processes: a user's program may need the collector to close its files."""
    gc.freeze()
    atexit.register(_release_triton)


def _release_triton() -> None:
    """Triton's bindings report as leaked whatever is not freed at exit, and frozen cycles never are."""
    if "triton" in sys.modules:
        gc.unfreeze()
