"""The course of a fit of plain Gaussians from seeds: when and where the scene grows, and when it gets harmonics.

A Gaussian may be split only if several views found the picture wrong at its centre. Among those, the ones with the
highest densification scores go first, up to the budget. So growth ends where the pictures are already right.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from jaxtyping import Bool
from torch import Tensor

from splatcore.cameras.lens import Lens
from splatcore.init.stereo import pixel_under
from splatcore.render.gaussians import MEANS
from splatcore.render.subsampling import Subsampling
from splatcore.train import view_colour
from splatcore.train.schedule import growth_rounds
from splatcore.train.step import StepResult
from splatcore.train.table import RowTable

STAGES = ((0.12, 4.0), (0.33, 2.0))  # until this share of the steps, shrink photos by this factor
GROWTH_SPAN = (0.05, 0.6)  # from and to, as shares of the steps
MATTE_FROM = 0.85  # of the steps
BETAS = (0.75, 0.99)
STEP_PIXELS, PIXELS_PER_GAUSSIAN = 50_000, 0.12  # the fewest that a step draws
WHOLE_FROM = 0.95  # of the steps
WRONG, VOTES = 3 / 255, 2  # an error in any channel, and how many views must find it
VOTING_STEPS = 30  # about so many of each round's


@dataclass(frozen=True)
class Course:
    steps: int
    photos: int
    seeds: int
    budget: int
    sh_degree: int
    view_colour_from: float = 0.4
    """The share of the steps after which the harmonics are added."""

    @cached_property
    def rounds(self) -> dict[int, int]:
        """The steps after which to grow, each with the most Gaussians that there may then be."""
        return growth_rounds(self.steps, self.photos, self.seeds, self.budget, GROWTH_SPAN)

    def before(self, step: int, table: RowTable) -> bool:
        """Give the table the harmonics that this step is to have, and say whether that changed it."""
        columns = table.values.shape[1]
        if step >= int(self.view_colour_from * self.steps):
            view_colour.widen(table, self.sh_degree)
        if matte := self.sh_degree > 0 and step == int(MATTE_FROM * self.steps) >= self.photos:
            view_colour.make_matte(table)
        return matte or table.values.shape[1] != columns

    def observe(self, step: int, table: RowTable, result: StepResult) -> None:
        """Count this view's votes, and keep the gradient from what is matte."""
        view_colour.keep_matte(table, result.gradient)
        last, target = max(self.rounds, default=0), result.target
        if step < last and step % max(1, last // len(self.rounds) // VOTING_STEPS) == 0:
            wrong = target.error(result.picture.rgb, result.picture.alpha) * (target.weights() > 0) > WRONG
            index, _ = pixel_under(replace(target.camera, lens=target.subsampling.lens), table.values[:, MEANS])
            table.columns["votes"] = table.columns.get("votes", 0) + (wrong.flatten()[index] & result.stats.seen)


def wanting(table: RowTable) -> Bool[Tensor, "n"]:
    """Say which Gaussians have the votes to be split, and start a new count."""
    votes = table.columns.pop("votes", None)
    return torch.ones_like(table["views"], dtype=torch.bool) if votes is None else votes >= VOTES


def subsampling(budget: int, lens: Lens, phase: int, progress: float) -> Subsampling:
    """Return the pixels that a step draws. A stride of 2 loses so little that it is halved only for the last steps."""
    pixels = max(STEP_PIXELS, PIXELS_PER_GAUSSIAN * budget)
    early = Subsampling.with_pixels(pixels, lens, phase)
    return (
        early if early.stride == 2 and progress < WHOLE_FROM else Subsampling.with_pixels(pixels, lens, phase, progress)
    )
