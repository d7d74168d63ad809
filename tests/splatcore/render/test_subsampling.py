"""Subsampled pictures, against the pixels of the whole picture."""

from dataclasses import replace

import pytest
import torch

from packuv_ns.core.fit.scene.static_cache import StaticCache
from splatcore.cameras.lens import Lens
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import Splats, project
from splatcore.render.rasterizer import SplatStats, gather, rasterize
from splatcore.render.subsampling import Subsampling
from splatcore.train.targets import Target
from tests.support.scenes import NEAR, PINHOLE, posed, random_rows

# With odd numbers of tiles, and last tiles that some turns miss.
LENSES = [PINHOLE.resized(161, 97), PINHOLE.resized(128, 70), Lens.panorama(193, 90), Lens.panorama(150, 65)]
lenses = pytest.mark.parametrize("lens", LENSES, ids=lambda lens: f"{lens.model}-{lens.width}")


def seen(lens, seed=0, count=400):
    return project(Gaussians(random_rows(count, seed, log_scale=-2.5)), posed(lens, seed), NEAR)


def assert_same_picture(found, expected):
    """Rounding may put a rare pixel on the other side of a splat's cut-off."""
    assert found.shape == expected.shape and expected.std() > 0.05
    error = (found - expected).abs().amax(0)
    assert (error > 1e-3).sum() <= 2 and error.max() < 0.02


@lenses
@pytest.mark.parametrize("stride", [2, 4, 8])
def test_a_lattice_is_drawn_as_those_pixels_of_the_whole(lens, stride):
    covered = torch.zeros(lens.height, lens.width)
    for phase in range(5, 9):
        splats, subsampling = seen(lens, phase), Subsampling(lens, stride, phase)
        whole = rasterize(splats, lens).rgb.permute(1, 2, 0)
        assert_same_picture(
            rasterize(subsampling.splats(splats), subsampling.lens).rgb, subsampling.pixels(whole).permute(2, 0, 1)
        )
        subsampling.pixels(covered).add_(1)
    assert (covered[:: stride // 2, :: stride // 2] == 1).all() and covered.max() == 1


def test_each_backend_finds_the_tiles_on_both_sides_of_the_seam(device):
    subsampling, tiles = (
        Subsampling(Lens.panorama(200, 100), 4),
        torch.tensor([[23.0, 7, 3, 2], [5, 2, 8, 4], [9, 0, 0, 3]]),
    )
    found = subsampling.splats(Splats(torch.zeros(3, 16, device=device), tiles.to(device))).tiles
    assert found.tolist() == [[5, 4, 0, 2], [1, 1, 2, 1], [0, 0, 0, 0]]  # 25 tiles across become 7.


@lenses
def test_coverage_is_in_pixels_of_the_whole(lens):
    splats, found = seen(lens), 0
    for phase in range(4):
        subsampling, footprints = Subsampling(lens, 2, phase), splats.footprints.clone().requires_grad_()
        rasterize(subsampling.splats(replace(splats, footprints=footprints)), subsampling.lens).rgb.sum().backward()
        found += SplatStats.of(footprints.grad, subsampling.stride).coverage / 4
    expected = gather(splats, lens, torch.ones(3, lens.height, lens.width)).coverage
    torch.testing.assert_close(found, expected, atol=0.02, rtol=1e-3)


@lenses
@pytest.mark.parametrize("stride", [1, 2, 8])
def test_a_thinned_backdrop_draws_what_its_target_holds(lens, stride):
    splats, active = seen(lens, count=1500), torch.zeros(lens.height, lens.width, dtype=torch.bool)
    active[30:, 45:70] = active[40:50, -3:] = True
    pixels = (255 * rasterize(splats, lens).rgb.permute(1, 2, 0).clamp(0, 1)).round().byte()
    cache = StaticCache.of(splats[700:], Target(posed(lens, 0), pixels, None), active)
    for phase in range(4):
        subsampled = cache.subsampled(Subsampling(lens, stride, phase))
        rgb, used = subsampled.draw(splats[:700]).rgb.clamp(0, 1), subsampled.target.weights() > 0
        assert used.any() and (rgb - subsampled.target.rgb())[:, used].abs().max() < 0.02
        assert subsampled.share == cache.share
    subsampled = cache.subsampled(Subsampling(lens, stride))
    marked = subsampled.whole(subsampled.target.pixels[..., 0] > 100)
    rows, columns = active.nonzero().T
    assert torch.equal(marked[rows, columns], pixels[rows - rows % stride, columns - columns % stride, 0] > 100)


@pytest.mark.parametrize(
    ("size", "pixels", "strides"),
    [((640, 360), 200_000, (1, 1)), ((1920, 1080), 200_000, (2, 1)), ((3840, 2160), 200_000, (4, 2)),
     ((3840, 2160), 1_000, (8, 4)), ((320, 170), 1_000, (1, 1))],
)  # fmt: skip
def test_the_stride_leaves_enough_pixels_and_halves_at_the_end(size, pixels, strides):
    lens = PINHOLE.resized(*size)
    assert tuple(Subsampling.with_pixels(pixels, lens, 0, progress).stride for progress in (0, 0.9)) == strides
