"""The gsplat backend. Without a GPU, gsplat's three CUDA calls are replaced by PyTorch that does what they document."""

import gsplat
import pytest
import torch
from gsplat.cuda import _torch_impl

from splatcore.errors import InputError
from splatcore.kernels.choice import obstacle
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import project
from splatcore.render.rasterizer import gather, rasterize
from tests.splatcore.render.test_rasterizer import assert_matches_oracle
from tests.splatcore.train import test_loss, test_table
from tests.support.backends import serve
from tests.support.scenes import NEAR, PANORAMA, PINHOLE, posed, random_rows


def rasterize_to_pixels(centres, conics, colours, opacities, width, height, tile, offsets, splats, absgrad):
    j, i = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    owner, pixels = j // tile * offsets.shape[2] + i // tile, torch.stack([i, j], -1) + 0.5
    gaps = centres[0, splats, None, None] - pixels

    def keep_absolute(gradient):
        centres.absgrad = torch.zeros_like(centres).index_add_(1, splats, gradient.abs().sum((1, 2))[None])

    gaps.register_hook(keep_absolute)
    (x, y), (a, b, c) = gaps.unbind(-1), conics[0, splats].T[..., None, None]
    alpha = (opacities[0, splats, None, None] * (-(a * x * x + c * y * y) / 2 - b * x * y).exp()).clamp(max=0.999)
    tiles = torch.bucketize(torch.arange(len(splats)), offsets.flatten().long(), right=True) - 1
    alpha = alpha * ((alpha >= 1 / 255) & (tiles[:, None, None] == owner))
    weight = alpha * (1 - alpha).cumprod(0) / (1 - alpha)
    return torch.einsum("phw,pc->hwc", weight, colours[0, splats])[None], weight.sum(0)[None, ..., None]


@pytest.fixture(params=["stand-in", pytest.param("cuda", marks=[pytest.mark.gpu, pytest.mark.gsplat])])
def device(request, monkeypatch):
    if request.param == "cuda" and (reason := obstacle("gsplat", False)):
        pytest.skip(f"gsplat cannot run: {reason}")
    if request.param == "stand-in":
        monkeypatch.setattr(gsplat, "isect_tiles", _torch_impl._isect_tiles)
        monkeypatch.setattr(gsplat, "isect_offset_encode", _torch_impl._isect_offset_encode)
        monkeypatch.setattr(gsplat, "rasterize_to_pixels", rasterize_to_pixels)
    kind = "cuda" if request.param == "cuda" else "cpu"
    serve(monkeypatch, kind, "gsplat")
    return torch.device(kind)


@pytest.mark.parametrize("sh_degree", [0, 3])
def test_image_and_gradients_match_the_oracle(device, sh_degree):
    assert_matches_oracle(random_rows(150, 0, sh_degree), posed(PINHOLE, 0), device)


def test_usage_and_regions_agree_with_numba(device, monkeypatch):
    image = torch.randn(3, PINHOLE.height, PINHOLE.width, generator=torch.Generator().manual_seed(0))

    def measure(device):
        splats = project(Gaussians(random_rows(150, 1).to(device)), posed(PINHOLE, 1), NEAR)
        stats, region = gather(splats, PINHOLE, image.to(device)), torch.arange(35, device=device).view(5, 7) % 3 > 0
        return stats.coverage.cpu(), rasterize(splats, PINHOLE, region=region).rgb.cpu(), stats.screen_gradient.cpu()

    *ours, screen_gradient = measure(device)
    serve(monkeypatch, "cpu", "numba")
    *expected, expected_gradient = measure("cpu")
    torch.testing.assert_close(ours, expected, rtol=1e-3, atol=5e-3)
    # gsplat sums along the image's axes, not the splat's.
    assert 0.7 < (screen_gradient / expected_gradient).nanmedian() < 1.5


def test_a_panorama_is_refused(device):
    with pytest.raises(InputError, match="no panoramic camera"):
        rasterize(project(Gaussians(random_rows(5, 0).to(device)), posed(PANORAMA, 0), NEAR), PANORAMA)


def test_the_plain_loss_and_adam(device):
    for wrap in (False, True):
        test_loss.test_value_and_gradient_match_a_convolution((37, 53), wrap, device)
    test_table.test_each_row_follows_torch_adam_on_the_steps_that_chose_it(14, device)
