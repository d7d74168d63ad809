import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from dataparsers.formats.detect import read_capture
from padgs_ns.core.anchors import FEATURES, OFFSET, OFFSETS, new_anchors
from padgs_ns.core.decoder import Decoder
from padgs_ns.core.fit import ScaffoldFit
from padgs_ns.core.growth import regrow
from padgs_ns.core.plan import Plan
from splatcore.camera import Lens
from splatcore.photo import Photo
from splatcore.targets import Target
from tests.scenes import CPU, at_origin


def test_decoding_follows_the_papers_formulas():
    torch.manual_seed(0)
    decoder, latitude = Decoder(0.9, np.eye(3), 2.0), torch.linspace(-1.5, 1.5, 40)
    direction = torch.stack([latitude.cos(), 0 * latitude, latitude.sin()], 1)
    anchors = new_anchors(3 * direction + 1, torch.rand(40) + 0.1, torch.randn(40, FEATURES))
    anchors.values[:, OFFSET].normal_()
    with torch.no_grad():
        decoded = decoder(anchors["position"], anchors.values, np.ones(3))
        omega = 1 - latitude.cos()[:, None] ** 2
        inputs = torch.cat([anchors.values[:, :FEATURES], omega, torch.full((40, 1), 3 / 5), direction], 1)
        opacity, colour, covariance = decoder.opacity(inputs), decoder.colour(inputs), decoder.covariance(inputs)
    gaussians, size = decoded.gaussians, anchors.values[:, -1:, None].exp()
    expected = {
        "opacities": opacity.tanh().relu() * (1 - 0.9 * omega),
        "means": anchors["position"][:, None] + size * anchors.values[:, OFFSET].view(40, OFFSETS, 3),
        "log_scales": (size * covariance.view(40, OFFSETS, 7)[..., :3].sigmoid()).log(),
        "quats": covariance.view(40, OFFSETS, 7)[..., 3:],
        "sh": (colour.sigmoid() - 0.5) * 2 * math.sqrt(math.pi),
    }
    for name, value in expected.items():
        torch.testing.assert_close(getattr(gaussians, name).flatten(), value.flatten(), atol=2e-5, rtol=1e-4)
    torch.testing.assert_close(decoded.opacity, opacity.tanh().relu())


def test_pixel_weights_are_areas_on_the_sphere():
    mask = np.ones((60, 120), bool)
    mask[40:] = False  # Everything more than 30° below the horizon: a quarter of the sphere.
    weights = Target.of(Photo(at_origin(Lens.panorama(120, 60)), np.zeros((60, 120, 3), np.uint8), mask)).weights()
    assert float(weights.sum()) * (math.pi / 60) ** 2 == pytest.approx(3 * math.pi, rel=1e-3)


def test_growth_fills_empty_cells_under_pulled_gaussians_and_prunes_closed_anchors():
    features = torch.randn(3, FEATURES, generator=torch.Generator().manual_seed(0))
    anchors = new_anchors(torch.tensor([[0.0, 0, 0], [40, 0, 0], [80, 0, 0]]), torch.ones(3), features)
    means = anchors["position"].repeat_interleave(OFFSETS, 0)
    means[1], means[OFFSETS + 1], means[2] = torch.tensor([[20.0, 0, 0], [20.1, 0, 0], [0, 20, 0]])
    anchors["views"][:], anchors["coverage"][:], anchors["opacity"][:] = 10, 5, torch.tensor([9, 9, 0.01])
    anchors["pull"][0, 0], anchors["pull"][0, 1], anchors["pull"][1, 1] = 9, 2, 1
    grown = regrow(anchors, means, voxel=1.0, goal=8)
    assert grown["position"].tolist() == [[0, 0, 0], [40, 0, 0], [20, 0, 0]]
    assert torch.equal(grown.values[2, :FEATURES], torch.maximum(features[0], features[1]))


def test_what_a_mask_hides_does_not_change_the_fit(room):
    capture, mask = read_capture(room, downscale=2), np.ones((64, 128), bool)
    mask[50:, 30:90] = False

    def fitted(hidden):
        photos = [view.photo() for view in capture.views[:5]]
        photos = [replace(p, mask=mask, pixels=np.where(mask[..., None], p.pixels, np.uint8(hidden))) for p in photos]
        fit = ScaffoldFit(photos, capture.points, Plan(30), CPU)
        assert np.isfinite(list(fit.steps())).all()
        return fit.scaffold.anchors.values

    assert torch.equal(fitted(0), fitted(255))
