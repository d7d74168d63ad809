"""What only a real GPU can show. The parity tests marked `triton` also use one if it is there."""

import warnings
from itertools import islice

import pytest
import torch

from splatcore.render.gaussians import Gaussians
from splatcore.render.rasterizer import render
from tests.support.scenes import NEAR, PANORAMA, PINHOLE, posed, random_rows
from tests.test_other_device import both_methods

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    "lens", [PINHOLE.resized(1352, 1014), PANORAMA.resized(4096, 2048)], ids=lambda lens: lens.model
)
def test_a_large_scene_matches_the_cpu(lens):
    def draw(device):
        rows = random_rows(200_000, 0, 1, log_scale=-5).requires_grad_()
        rgb = render(Gaussians(rows.to(device)), posed(lens, 0), NEAR).rgb
        return rgb.detach().cpu(), torch.autograd.grad(rgb.square().sum(), rows)[0]

    for ours, expected in zip(draw("cuda"), draw("cpu"), strict=True):
        assert (ours - expected).norm() < 5e-3 * expected.norm()


@both_methods
def test_a_step_waits_for_the_gpu_once(start, capture, request, tmp_path):
    steps = start(request.getfixturevalue(capture), tmp_path / "scene.mkv", torch.device("cuda")).steps()
    list(islice(steps, 2))
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            next(steps)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert sum("synchronizing" in str(warning.message) for warning in caught) == 1
