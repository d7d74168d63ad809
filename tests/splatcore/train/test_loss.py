import numpy as np
import pytest
import torch
from torch.nn.functional import conv2d

from splatcore.train.loss import photometric_loss


def reference(image, target, weight, wrap):
    bell = (-((torch.arange(11).double() - 5) ** 2) / 4.5).exp()
    window = torch.outer(bell, bell)[None, None] / bell.sum() ** 2
    weight = torch.tensor(weight).double()
    x, y = image * (weight > 0), torch.tensor(target).permute(2, 0, 1) / 255.0 * (weight > 0)

    def blur(plane):
        if wrap:
            plane = plane[..., torch.arange(-5, plane.shape[-1] + 5) % plane.shape[-1]]
        return conv2d(plane[:, None].double(), window, padding=(5, 0 if wrap else 5))[:, 0]

    mx, my = blur(x), blur(y)
    vx, vy, vxy = blur(x * x) - mx**2, blur(y * y) - my**2, blur(x * y) - mx * my
    ssim = (2 * mx * my + 1e-4) * (2 * vxy + 9e-4) / ((mx**2 + my**2 + 1e-4) * (vx + vy + 9e-4))
    return (weight * (0.8 * (x - y).abs() + 0.2 * (1 - ssim))).mean()


def fused(image, target, weight, device, wrap=False):
    return photometric_loss(*(torch.as_tensor(part).to(device) for part in (image, target, weight)), wrap)


def pictures(height, width):
    random = np.random.default_rng(height)
    target = random.integers(0, 256, (height, width, 3), np.uint8)
    image = torch.tensor(target.transpose(2, 0, 1) / 255 + random.normal(0, 0.2, (3, height, width))).float()
    return image, target, (random.random((height, width)) + 0.1) * (random.random((height, width)) > 0.2)


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (4, 3), (16, 32), (37, 53), (9, 130), (40, 162)])
def test_value_and_gradient_match_a_convolution(size, wrap, device):
    image, target, weight = pictures(*size)
    weight[12:30, 17:95] = weight[20:, 112:] = 0  # Whole vectors with no weight, and a side of the seam.
    ours, theirs = image.clone().requires_grad_(), image.double().requires_grad_()
    loss, expected = fused(ours, target, weight, device, wrap), reference(theirs, target, weight, wrap)
    (3 * loss).backward()
    (3 * expected).backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-4)
    torch.testing.assert_close(ours.grad, theirs.grad.float(), rtol=1e-3, atol=1e-4 * theirs.grad.abs().max())


def test_nothing_behind_a_mask_matters(device):
    image, target, weight = pictures(30, 40)
    other = np.where(weight[..., None] > 0, target, 255 - target)
    assert fused(image, target, weight, device) == fused(image, other, weight, device)


def test_mismatched_shapes_are_refused():
    image, target, weight = pictures(30, 40)
    with pytest.raises(ValueError, match="Shapes differ"):
        fused(image, target[1:], weight, "cpu")
