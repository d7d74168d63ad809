"""How many Gaussians and steps a scene gets: they follow the detail that its photos show, as far as memory allows."""

import cv2
import numpy as np
import psutil
import torch

from splatcore.cameras.photo import Photo
from splatcore.cameras.spacing import spread
from splatcore.init.survey import Survey
from splatcore.train.options import FEWEST, Demand

JUDGED = 8  # photos
BLUR, CONTRAST = 1.5, 4  # A pixel shows detail if blurring by this σ changes it by more than so many levels.
GAUSSIANS_PER_STEP = 70  # A fit cannot make use of more.
TYPICAL = 60_000  # Gaussians: the budget that gets the demand's own steps
DAMPING = 0.85  # A larger budget grows as this power of the detail.
SMALL = 40_000  # A budget under this costs so little that it shrinks only as the square root of the detail.
STEP_GROWTH = 0.4  # Steps grow as this power of the budget.
STEP_RANGE = (0.6, 4.0)  # times the demand's
EPOCHS = 12  # the fewest
# Bytes while fitting: each column is held as a value, a code, a gradient and two moments, and copied in growing. A
# splat has its footprint, a gradient for each of several threads, and its places in the tiles' lists.
COLUMN_BYTES, SPLAT_BYTES = 48, 1_500
MEMORY_SHARE = 0.5  # The photos need the rest.


def size(survey: Survey, demand: Demand, most: int, steps: int | None) -> tuple[int, int]:
    """Return a scene's budget of Gaussians, which is at most `most`, and its steps, unless those are given."""
    wanted = demand.density * detail(survey, demand.pixels)
    wanted = min(wanted, TYPICAL * (wanted / TYPICAL) ** DAMPING)
    pixels = max(photo.pixels.size // 3 for photo in survey.photos)
    budget = min(int(max(wanted, min((SMALL * wanted) ** 0.5, pixels), FEWEST)), most)
    if steps is None:
        share = min(max((budget / TYPICAL) ** STEP_GROWTH, STEP_RANGE[0]), STEP_RANGE[1])
        steps = max(round(share * demand.steps), EPOCHS * len(survey.photos))
    return min(budget, max(GAUSSIANS_PER_STEP * steps, FEWEST)), steps


def detail(survey: Survey, pixels: float) -> float:
    """Return how many pixels of detail the whole scene has, in photos that are shrunk to at most this size."""
    photos = survey.photos
    chosen = spread([photo.camera for photo in photos], JUDGED)
    return survey.extent * float(np.mean([_detailed_pixels(photos[index].within(pixels)) for index in chosen]))


def _detailed_pixels(photo: Photo) -> int:
    grey = photo.outlined.mean(2, np.float32)
    contrast = np.abs(grey - cv2.GaussianBlur(grey, (0, 0), BLUR)) * photo.camera.lens.area_weights().numpy()
    return int(np.count_nonzero((contrast > CONTRAST) & (True if photo.mask is None else photo.mask)))


def affordable(columns: int, device: torch.device) -> int:
    """Return how many Gaussians of this width can be fitted in the memory that the device has free."""
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    return max(FEWEST, int(MEMORY_SHARE * free / (COLUMN_BYTES * columns + SPLAT_BYTES)))
