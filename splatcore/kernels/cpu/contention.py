"""Lets our idle threads sleep while other programs need the cores.

PyTorch and Numba share one team of OpenMP threads, which spin for some milliseconds after each kernel so that the next
starts at once. That is the fastest way on an idle machine. On a busy one, a thread spins on the very core that its late
partner needs, and a fit takes several times as long. GNU OpenMP reads its policy only as it loads, but it also stops
spinning whenever it manages more threads than there are cores. So while the machine is busy, we keep a spare team
asleep. The team that works is unchanged, and so is every result.
"""

import ctypes
import os
import time
from collections.abc import Iterator
from functools import cache
from threading import Thread

import psutil
import torch

from splatcore.kernels.cpu.jit import threads

INTERVAL = 0.25  # seconds between two looks at the cores
SHORTAGE = 0.3  # cores. Less than this is within the error of the kernel's own accounts.


@cache
def share_the_cores() -> None:
    """Watch the machine for the rest of this process, unless the user has chosen a policy."""
    team = max(torch.get_num_threads(), threads())
    if psutil.LINUX and team > 1 and not {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & os.environ.keys():
        spare = max(0, len(os.sched_getaffinity(0)) - team)
        short = (used - spare > SHORTAGE for used in _cores_used_by_others())
        Thread(target=_watch, args=[short], daemon=True).start()


def _watch(short: Iterator[bool]) -> None:
    for busy in short:
        if busy:
            owner = Thread(target=_hold_a_spare_team, args=[short], daemon=True)
            owner.start()
            owner.join()


def _hold_a_spare_team(short: Iterator[bool]) -> None:
    """A team belongs to the thread that first calls for it, and ends with that thread."""
    openmp = ctypes.CDLL(torch._C.__file__)  # A symbol is also sought in the libraries that it links.
    nothing, size = openmp.omp_get_thread_num, len(os.sched_getaffinity(0)) + 1
    openmp.GOMP_parallel(nothing, None, size, 0)
    while next(short):
        pass


def _cores_used_by_others() -> Iterator[float]:
    """In each interval, of the cores that this process may use."""

    def seconds() -> float:
        times = psutil.cpu_times(percpu=True)
        allowed = [times[core] for core in os.sched_getaffinity(0) if core < len(times)]
        return float(sum(core.user + core.nice + core.system for core in allowed)) - time.process_time()

    while True:
        start, before = time.monotonic(), seconds()
        time.sleep(INTERVAL)
        yield (seconds() - before) / (time.monotonic() - start)
