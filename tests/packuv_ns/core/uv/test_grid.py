"""The quantizer, the pyramid and Max-K."""

import numpy as np
import pytest
import torch

from packuv_ns.core.uv.max_k import NO_SLOT, allocate
from packuv_ns.core.uv.pyramid import Pyramid
from splatcore.render.gaussians import Gaussians
from tests.support.atlases import packing_for
from tests.support.scenes import random_rows


def test_quantization_error_is_small_and_values_saturate():
    quantizer, rows = packing_for(0).quantizer, random_rows(2000, 2, log_scale=-3)
    rows[:, 10:] = rows[:, 10:].clamp(-2, 2)
    given, shown = Gaussians(rows), quantizer.decode(quantizer.encode(rows))
    radius = (given.means - torch.tensor(quantizer.origin)).norm(dim=1)
    assert ((shown.means - given.means).norm(dim=1) < 1e-4 * (radius + quantizer.core)).all()
    assert (shown.log_scales - given.log_scales).abs().max() < 0.024
    assert (shown.quats - torch.nn.functional.normalize(given.quats)).abs().max() < 0.004
    assert (shown.sh - given.sh).abs().max() * 0.2821 < 0.76 / 255
    rows[:, 3], rows[:, 4] = 50, -50
    assert quantizer.encode(rows)[:, 3:5].unique(dim=0).tolist() == [[255, 0]]


def test_the_papers_pyramid_fills_its_atlas():
    pyramid = Pyramid(1024, 1024, 8)
    assert [(layer.x, layer.y) for layer in pyramid.layers[-3:]] == [(1792, 768), (1792, 896), (1920, 896)]
    uses = np.zeros((1024, 2048), int)
    for layer in pyramid.layers:
        uses[layer.y : layer.y + layer.height, layer.x : layer.x + layer.width] += 1
    assert uses.max() == 1 and uses.mean() == pytest.approx(0.996, abs=5e-4)


def test_max_k_matches_a_greedy_loop():
    torch.manual_seed(0)
    pyramid, cells, opacity = Pyramid(16, 16, 8), torch.randint(0, 16, (900, 2)), torch.rand(900)
    expected, taken = [NO_SLOT] * 900, set()
    for row in opacity.argsort(descending=True).tolist():
        options = [int(pyramid.slots(layer, cells[row : row + 1])) for layer in pyramid.layers]
        expected[row] = next((slot for slot in options if slot not in taken), NO_SLOT)
        taken.add(expected[row])
    assert NO_SLOT in taken
    assert allocate(pyramid, cells, opacity, torch.full((900,), NO_SLOT)).tolist() == expected


def test_held_and_reserved_slots_are_not_taken():
    pyramid, cells = Pyramid(4, 4, 2), torch.tensor([[0, 0], [0, 0], [3, 3], [0, 0]])
    # Over cell (0, 0) lie slots 0 and 4; over (3, 3), slots 27 and 15.
    held, opacity = torch.tensor([4, NO_SLOT, 1, 2]), torch.tensor([0.1, 0.9, 0.5, 0.5])
    assert allocate(pyramid, cells, opacity, held, reserved=torch.tensor([0])).tolist() == [4, NO_SLOT, 27, 2]
    assert allocate(pyramid, cells, opacity, held, torch.tensor([0]), reassign=False).tolist() == [4, NO_SLOT, 1, 2]
