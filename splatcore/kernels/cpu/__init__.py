"""The Numba kernels. Nothing here needs a C compiler."""
