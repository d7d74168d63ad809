"""The kernels for NVIDIA GPUs: Triton, and gsplat beside it."""
