"""A table of parameters, one row for each Gaussian or anchor, with a sparse Adam.

Pruning and densifying reorder rows. Adam's moments and any statistics are columns of the same table, so they follow.
"""

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from splatcore.kernels.backend import plain, upload
from splatcore.kernels.devices import backend_for

Betas = tuple[float, float]
BETAS, EPSILON = (0.9, 0.99), 1e-15
_ADAM = ("adam_first", "adam_second", "adam_correction")


class RowTable:
    """`values`, their Adam state and any named columns (labels, slots, statistics), selected and grown together."""

    def __init__(self, columns: dict[str, Tensor]) -> None:
        self.columns = columns

    @staticmethod
    def of(values: Float[Tensor, "n width"], **columns: Tensor) -> RowTable:
        """Return a table that holds a copy of the values, and has taken no steps."""
        values = values.detach().clone(memory_format=torch.contiguous_format)
        state = (torch.zeros_like(values), torch.zeros_like(values), values.new_zeros(len(values), 2))
        return RowTable({"values": values, **dict(zip(_ADAM, state, strict=True)), **columns})

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, name: str) -> Tensor:
        return self.columns[name]

    @property
    def values(self) -> Float[Tensor, "n width"]:
        return self.columns["values"]

    def select(self, rows: Tensor) -> RowTable:
        """Return a copy of the rows that a mask or a list of indices names."""
        indices = rows.nonzero()[:, 0] if rows.dtype == torch.bool else rows
        return RowTable({name: column.index_select(0, indices) for name, column in self.columns.items()})

    def to(self, device: torch.device) -> RowTable:
        return RowTable({name: column.to(device) for name, column in self.columns.items()})

    def emptied(self) -> RowTable:
        return RowTable({name: column[:0].clone() for name, column in self.columns.items()})

    def extended(self, other: RowTable) -> RowTable:
        return RowTable({name: torch.cat([column, other[name]]) for name, column in self.columns.items()})

    def reset_momentum(self) -> None:
        for name in _ADAM:
            self[name].zero_()

    def adam_step(
        self,
        gradient: Float[Tensor, "n width"],
        rates: Float[Tensor, "width"],
        chosen: Bool[Tensor, "n"],
        betas: Betas = BETAS,
    ) -> None:
        """Step the chosen rows, with a rate for each column. Other rows keep their values and their momentum.

        Each row corrects its bias by its own count of steps, so a row that joins late starts as Adam should.
        """
        if gradient.shape != self.values.shape or (len(chosen), len(rates)) != self.values.shape:
            raise ValueError("The gradient, the rates and the choice of rows must match the table.")
        tensors = (self.values, gradient, *(self[name] for name in _ADAM), chosen, upload(rates, gradient))
        backend_for(gradient).adam_rows(*map(plain, tensors), *betas, EPSILON)
