import pytest
import torch

from splatcore.kernels.columns import atan2, map_rows

CASES = {
    "exp": (lambda x, y: (20 * x).exp(), 1e-5, 0),
    "log": (lambda x, y: (x * x * 1e10 + 1e-20).log() + (y * y + 1e-3).log(), 1e-6, 1e-5),
    "atan2": (lambda y, x: (atan2 if x.dtype == torch.float32 else torch.atan2)(y, x), 0, 1e-6),
    "sin": (lambda x, y: (3 * x).sin() * y.cos(), 0, 2e-6),
    "squash": (lambda x, y: (30 * x).sigmoid() + (30 * y).tanh(), 0, 2e-6),
    "choose": (
        lambda x, y: torch.where((x < y) & (y >= 0), x.clamp(-1, 0.5), (1 - y) / (x * x + 1).sqrt()),
        1e-6,
        1e-6,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_fused_values_and_gradients_match_float64(name, device):
    formula, relative, absolute = CASES[name]

    def function(row, uniforms):
        return [[formula(row[0], row[1]) * uniforms[0]]]

    table = torch.randn(1003, 2, generator=torch.Generator().manual_seed(0)).clamp(-4, 4)
    ours, theirs = table.clone().requires_grad_(), table.double().requires_grad_()
    (values,), (expected,) = (map_rows(function, rows, uniforms=[0.5]) for rows in (ours.to(device), theirs))
    torch.testing.assert_close(values.cpu(), expected.float(), rtol=relative, atol=absolute)
    values.sum().backward()
    expected.sum().backward()
    torch.testing.assert_close(ours.grad, theirs.grad.float(), rtol=1e-4, atol=2e-5)


def _reverse_and_add(wide, narrow, uniforms):
    return [[column + narrow[0] for column in reversed(wide)], [narrow[1].floor()]]


@pytest.mark.parametrize("rows", [0, 1, 15, 16, 17, 100])
def test_every_row_and_column_lands_in_its_place(rows, device):
    wide, narrow = torch.randn(rows, 74).to(device)[:, ::2], torch.randn(rows, 2).to(device)
    total, floor = map_rows(_reverse_and_add, wide, narrow)
    assert torch.equal(total, wide.flip(1) + narrow[:, :1])
    assert torch.equal(floor, narrow[:, 1:].floor())
