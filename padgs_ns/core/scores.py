"""Scores of one held-out picture, outside its mask."""

from itertools import pairwise

import numpy as np
from jaxtyping import Float

from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Image, Mask
from splatcore.metrics.image import padded_ssim, psnr, ssim

LATITUDES = (90, 60, 30, 0, -30, -60, -90)  # degrees above the camera's own horizon
BANDS = {f"psnr_lat_{low}_{high}": (low, high) for high, low in pairwise(LATITUDES)}
ROAM_ROWS = 959 / 1024  # The paper scores this much of a 360Roam panorama: below it is the robot.


def latitudes(lens: Lens) -> Float[np.ndarray, "height 1"]:
    return np.degrees((lens.cy - np.arange(lens.height)[:, None] - 0.5) / lens.fy)


def scores(render: Image, truth: Image, mask: Mask, lens: Lens, paper: bool = False) -> dict[str, float]:
    """Return PSNR and SSIM and, for a panorama, their sphere-weighted forms and PSNR by latitude.

    With no pixels, NaN.
    """
    found = {"psnr": psnr(render, truth, mask), "ssim": (padded_ssim if paper else ssim)(render, truth, mask)}
    if lens.panoramic:
        area, latitude = lens.area_weights().numpy() * mask, latitudes(lens)
        found |= {"ws_psnr": psnr(render, truth, area), "ws_ssim": ssim(render, truth, area, wrap=True)}
        for name, (low, high) in BANDS.items():
            rows = ((low <= latitude) & (latitude < high))[:, 0]
            found[name] = psnr(render[rows], truth[rows], area[rows])
    return found
