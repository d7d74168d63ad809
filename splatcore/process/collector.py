"""Keeps Python's garbage collector from searching the libraries, which costs a command about half a second."""

import atexit
import gc
import sys


def spare_loaded_objects() -> None:
    """Exempt every existing object from collection. Only commands may do so: a user's program may rely on the
    collector.
    """
    gc.freeze()
    atexit.register(_release_triton)


def _release_triton() -> None:
    """Triton's bindings report as leaked whatever is not freed at exit, and frozen cycles never are."""
    if "triton" in sys.modules:
        gc.unfreeze()
