"""Whether two small pictures come from the same photo, though they were decoded in different ways.

Decoding may change the colours, by a transfer curve, a profile or a matrix, and may move edges by about a pixel, by
deinterlacing or undistortion. So one picture's luma is fitted as a cubic in the square roots of the other's colours,
and a pixel counts as explained if it lies within the range of that prediction over its 3×3 neighbourhood.
"""

from itertools import combinations_with_replacement

import cv2
import numpy as np

from splatcore.cameras.photo import Image, Mask

MARGIN = 0.2  # of the earlier picture's standard deviation
MIN_MARGIN = 4  # of 255, which covers a thumbnail's JPEG noise
MIN_PIXELS = 50  # Fewer cannot tell two pictures apart.
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def unexplained_share(earlier: Image, later: Image, counted: Mask) -> float:
    """Return the share of the `counted` pixels of `earlier` that `later`, of the same size, does not account for.

    It is NaN if too few are counted to tell.
    """
    counted = cv2.erode(counted.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0  # The reach of both filters below.
    if counted.sum() < MIN_PIXELS:
        return np.nan
    before, after = (_blurred(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)) for picture in (earlier, later))
    if np.cov(before[counted], after[counted])[0, 1] < -(MIN_MARGIN**2):
        return 1.0  # No way of decoding makes the bright parts the dark ones.
    roots = [np.ones(counted.shape), *np.moveaxis(np.sqrt(later / 255), 2, 0)]
    terms = np.stack([_blurred(a * b * c) for a, b, c in combinations_with_replacement(roots, 3)], 2)
    predicted = terms @ np.linalg.lstsq(terms[counted], before[counted], rcond=1e-5)[0]
    excess = np.maximum(cv2.erode(predicted, _NEIGHBOURS) - before, before - cv2.dilate(predicted, _NEIGHBOURS))
    return float(np.mean(excess[counted] > max(MIN_MARGIN, MARGIN * before[counted].std())))


def _blurred(plane: np.ndarray) -> np.ndarray:
    return cv2.blur(plane.astype(np.float64), (3, 3))
