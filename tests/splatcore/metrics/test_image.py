import math

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from splatcore.metrics.change import moving_region
from splatcore.metrics.image import psnr, ssim


def test_scores_match_scikit_image_inside_a_mask():
    random = np.random.default_rng(0)
    truth = random.integers(0, 200, (50, 70, 3), np.uint8)
    render = truth + random.integers(0, 55, truth.shape, np.uint8)
    mask = np.zeros((50, 70), bool)
    mask[:30, 20:] = True
    a, b = truth[:30, 20:], render[:30, 20:]
    expected = structural_similarity(a, b, channel_axis=2, gaussian_weights=True, use_sample_covariance=False)
    assert psnr(render, truth, mask) == pytest.approx(peak_signal_noise_ratio(a, b))
    assert ssim(render, truth, mask) == pytest.approx(expected, abs=1e-4)
    assert math.isnan(psnr(render, truth, mask & False)) and math.isnan(ssim(render, truth, mask & False))


def test_the_moving_region_is_a_square_around_each_large_change():
    before = np.full((20, 20, 3), 100, np.uint8)
    after = before.copy()
    after[5, 6, 2], after[15, 15] = 87, 112
    assert np.argwhere(moving_region(after, before)).tolist() == [[y, x] for y in range(2, 9) for x in range(3, 10)]
