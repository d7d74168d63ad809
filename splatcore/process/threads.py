"""Threads for work that leaves Python: decoding, flow and feature matching."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch


def in_parallel[T](work: Callable[..., T], *columns: Iterable[Any], most: int | None = None) -> list[T]:
    """Map over the columns on as many threads as PyTorch has, but on no more than `most`."""
    threads = min(torch.get_num_threads(), most or torch.get_num_threads())
    if threads == 1:
        return list(map(work, *columns))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, *columns))


def ahead[T](items: Iterable[T], count: int = 1) -> Iterator[T]:
    """Yield the same items, but take each from its source `count` items early."""
    waiting: deque[T] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting


def in_background[T](work: Callable[[Any], T], items: Iterable[Any], threads: int = 1) -> Iterator[T]:
    """Map over the items lazily, with each thread at work on a later item while the caller uses this one."""
    with ThreadPoolExecutor(threads) as pool:
        for future in ahead((pool.submit(work, item) for item in items), threads):
            yield future.result()
