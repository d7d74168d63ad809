"""Independent pieces of work, such as one for each camera, with a core each.

A small kernel keeps several cores waiting for each other and for Python. Whole tasks side by side do not.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier
from typing import Any

import numba
import torch

MOST = 4  # threads. More would only queue for Python's lock, so further cores go to each one's kernels.


def side_by_side[T](device: torch.device, work: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
    """Map over the columns, with no gradients. On a GPU, whose kernels do not wait for Python, it goes in turn."""
    pool = _pool(torch.get_num_threads()) if device.type == "cpu" else None
    return list((pool.map if pool else map)(torch.no_grad()(work), *columns))


@cache
def _pool(cores: int) -> ThreadPoolExecutor | None:
    numba.get_num_threads()  # It chooses the threading layer.
    if cores == 1 or numba.threading_layer() == "workqueue":  # That one aborts if two threads use it.
        return None
    threads = min(cores, MOST)
    pool, started = ThreadPoolExecutor(threads), Barrier(threads)

    def narrow(_: int) -> None:
        torch.get_num_threads()  # A thread's first call sets its own count from the process's.
        torch.set_num_threads(cores // threads)
        numba.set_num_threads(min(cores // threads, numba.config.NUMBA_NUM_THREADS))
        started.wait()

    list(pool.map(narrow, range(threads)))
    torch.set_num_threads(cores)  # For threads that start later.
    return pool
