"""SSIM's window and constants, which the kernels of every device share."""

import numpy as np

RADIUS, SIGMA = 5, 1.5  # pixels
_BELL = np.exp(-(np.arange(-RADIUS, RADIUS + 1) ** 2) / (2 * SIGMA**2))
WINDOW = (_BELL / _BELL.sum()).astype(np.float32)
C1, C2 = 0.01**2, 0.03**2
