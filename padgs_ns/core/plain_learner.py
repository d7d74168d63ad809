"""Plain 3DGS: Gaussians with spherical harmonics, fitted directly."""

from typing import Any

import torch

from padgs_ns.core.feedback import Feedback
from padgs_ns.core.growth import MIN_COVERAGE
from padgs_ns.core.scene import Scene
from splatcore.camera import Camera
from splatcore.densify import USAGE, add_usage, most_urgent, split, urgency
from splatcore.gaussians import Gaussians
from splatcore.rates import Rates
from splatcore.seeding import Seeds
from splatcore.table import RowTable

SH_DEGREE = 3
SEED_SIZE, SEED_OPACITY = 1.8, 0.7  # The size is times the gap between seeds.
MIN_OPACITY = 0.02
RATES = Rates(position=(1.5e-3, 5e-5), scale=0.1, rotation=0.04, opacity=0.12, colour=0.012, final_share=0.2)


def table_of(gaussians: Gaussians) -> RowTable:
    return RowTable.of(gaussians.rows, **{name: gaussians.rows.new_zeros(len(gaussians)) for name in USAGE})


def seed_table(seeds: Seeds) -> RowTable:
    return table_of(
        Gaussians.spheres(seeds.positions, seeds.spacing * SEED_SIZE, seeds.colours, SEED_OPACITY, SH_DEGREE)
    )


class PlainLearner:
    def __init__(self, table: RowTable, distance: float, rounds: dict[int, int], rates: Rates = RATES) -> None:
        """`rounds` says after how many steps to grow, and to what size."""
        self.table, self.rounds, self._distance, self._rates = table, rounds, distance, rates

    def __len__(self) -> int:
        return len(self.table)

    def parameters(self) -> list[torch.Tensor]:
        return [self.table.values]

    def show(self, scene: Scene) -> None:
        scene.baked = Gaussians(self.table.values)

    def gaussians(self, camera: Camera) -> Gaussians:
        return Gaussians(self.table.values)

    def learn(self, feedback: Feedback, progress: float) -> None:
        rates = self._rates.at(progress, self._distance, self.table.values.shape[1])
        self.table.adam_step(feedback.gradient, rates, feedback.usage.seen)
        add_usage(self.table, feedback.usage)

    def grow(self, step: int) -> None:
        """Prune, then split those that the loss pulls hardest."""
        table = self.table
        used = table["coverage"] > MIN_COVERAGE / 10 * table["views"]
        table = table.select(used & (Gaussians(table.values).opacities > MIN_OPACITY))
        chosen = most_urgent(urgency(*(table[name] for name in USAGE)), self.rounds[step] - len(table))
        unsplit = torch.ones_like(table["views"], dtype=torch.bool).index_fill_(0, chosen, False)
        self.table = table.select(unsplit).extended(table_of(Gaussians(split(Gaussians(table.values[chosen])))))
        for name in USAGE:
            self.table[name].zero_()

    def state(self) -> dict[str, Any]:
        return dict(self.table.columns)
