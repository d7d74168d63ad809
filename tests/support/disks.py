"""Disks that lose a block, or fill up."""

import resource
from contextlib import contextmanager

BLOCK = 4096


def zero_block(path, start=None):
    """Zero 4 KB of a file, by default in its middle."""
    content = bytearray(path.read_bytes())
    start = max(0, len(content) // 2 - BLOCK // 2) if start is None else start
    content[start : start + BLOCK] = bytes(len(content[start : start + BLOCK]))
    path.write_bytes(content)


@contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
