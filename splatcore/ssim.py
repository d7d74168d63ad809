"""SSIM's constants."""

import numpy as np

RADIUS, SIGMA = 5, 1.5  # pixels
TAPS = 2 * RADIUS + 1
_BELL = np.exp(-(np.arange(-RADIUS, RADIUS + 1) ** 2) / (2 * SIGMA**2))
WINDOW = (_BELL / _BELL.sum()).astype(np.float32)
C1, C2 = 0.01**2, 0.03**2
