"""Keeping freed memory for the next step.

glibc hands every block of over 32 MB back to the system, which must then clear each page of it again. For a scene of
200,000 Gaussians with harmonics, that took up to a third of a step's time.
"""

import ctypes
import platform

KEPT = 2**28  # bytes
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, KEPT)
        libc.mallopt(M_TRIM_THRESHOLD, 2 * KEPT)
