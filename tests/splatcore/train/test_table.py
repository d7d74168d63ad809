import pytest
import torch

from splatcore.train.table import RowTable


@pytest.mark.parametrize("width", [1, 14, 16, 59])
def test_each_row_follows_torch_adam_on_the_steps_that_chose_it(width, device):
    torch.manual_seed(width)
    table, rates = RowTable.of(torch.randn(9, width).to(device)), torch.rand(width)
    start = table.values.cpu().clone()
    twins = [torch.zeros(width, requires_grad=True) for _ in start]
    optimizers = [torch.optim.Adam([twin], lr=1, betas=(0.9, 0.99), eps=1e-15) for twin in twins]
    for _ in range(12):
        gradient, chosen = torch.randn(9, width) * 1e-6, torch.rand(9) < 0.6
        before = table.values.cpu().clone()
        table.adam_step(gradient.to(device), rates, chosen.to(device))
        assert torch.equal(table.values.cpu()[~chosen], before[~chosen])
        for row in chosen.nonzero()[:, 0]:
            twins[row].grad = gradient[row]
            optimizers[row].step()
    torch.testing.assert_close(table.values.cpu(), start + rates * torch.stack(twins), rtol=1e-4, atol=1e-4)


def test_momentum_and_labels_follow_their_rows():
    torch.manual_seed(0)
    table = RowTable.of(torch.randn(6, 3), label=torch.arange(6))
    everything, rates, gradient = torch.ones(6, dtype=torch.bool), torch.ones(3), torch.randn(6, 3)
    table.adam_step(torch.randn(6, 3), rates, everything)
    shuffled = table.select(torch.tensor([4, 1])).extended(table.select(torch.tensor([1, 0, 1, 1, 0, 1]).bool()))
    assert shuffled["label"].tolist() == [4, 1, 0, 2, 3, 5]
    table.adam_step(gradient, rates, everything)
    shuffled.adam_step(gradient[shuffled["label"]], rates, everything)
    assert torch.equal(shuffled.values, table.values[shuffled["label"]])
