"""How kernels are compiled: on first use, for this processor, and cached on disk."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

_HERE = Path(__file__).parent
_INLINED = ("constants", "compiler/program", "ssim")
_SOURCES = [*sorted(_HERE.glob("*.py")), *(_HERE.parent / f"{name}.py" for name in _INLINED)]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()
# Left to itself, Numba also turns every np.zeros and slice assignment into a parallel region.
_IMPLICIT_LOOPS = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion")

if "NUMBA_THREADING_LAYER_PRIORITY" not in os.environ:
    # PyTorch's threads are OpenMP's. Numba would rather start others, with any TBB that happens to be loaded.
    numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]

inline: Callable[[Callable[..., Any]], Any] = numba.njit(inline="always", error_model="numpy")
"""Marks a piece of a kernel."""


def kernel(function: Callable[..., Any], *, parallel: bool = True) -> Any:
    """Compile `function`, with its `prange` loops spread over the threads."""
    # Numba names a cache entry after the function and only watches the function's own file.
    # The digest retires the entry when code or constants that it inlines change.
    # Each closure gets its own, or two processes that compile different ones at once could swap them.
    closed = repr([cell.cell_contents for cell in function.__closure__ or ()])
    function.__qualname__ += f"_{hashlib.sha256((_DIGEST + closed).encode()).hexdigest()[:16]}"
    loops = parallel and dict.fromkeys(_IMPLICIT_LOOPS, False)
    return numba.njit(function, parallel=loops, cache=True, nogil=True, error_model="numpy")


def serial_kernel(function: Callable[..., Any]) -> Any:
    return kernel(function, parallel=False)


def threads() -> int:
    return int(numba.get_num_threads())
