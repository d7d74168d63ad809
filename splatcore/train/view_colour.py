"""View-dependent colour: added once the shapes are in place, and kept only by the Gaussians on which it shows."""

from torch import Tensor
from torch.nn.functional import pad

from splatcore.render.gaussians import VIEW_COLOUR, row_width
from splatcore.train.table import RowTable

PHOTOS = (6, 48)  # the fewest that can tell degree 1 from chance, and degree 2
GIVEN_UP = 0.1  # of all that it changes in the pictures


def degree_for(photos: int, hurried: bool = False) -> int:
    """Return the degree that so many photos can fit. In a hurry, more steps pay better than a degree above 1."""
    return sum(photos >= fewest for fewest in (PHOTOS[:1] if hurried else PHOTOS))


def widen(table: RowTable, degree: int) -> None:
    """Give the table zeros for the harmonics up to this degree that it lacks."""
    if (extra := row_width(degree) - table.values.shape[1]) > 0:
        for name in ("values", "adam_first", "adam_second"):
            table.columns[name] = pad(table[name], (0, extra))
        table.reset_momentum()


def make_matte(table: RowTable) -> None:
    """Zero the harmonics that change the fewest pixels by the least, and note in `glossy` which rows keep theirs."""
    shown, order = (table.values[:, VIEW_COLOUR].square().sum(1) * table["coverage"]).sort(stable=True)
    glossy = table.columns["glossy"] = shown.new_empty(len(table), 1)
    glossy[order, 0] = (shown.cumsum(0) > GIVEN_UP * shown.sum()).float()
    for name in ("values", "adam_first"):
        table[name][:, VIEW_COLOUR] *= glossy


def keep_matte(table: RowTable, gradient: Tensor) -> None:
    """Take from the gradient what would give a matte Gaussian its harmonics back."""
    if "glossy" in table.columns:
        gradient[:, VIEW_COLOUR] *= table["glossy"]
