"""Plain 3DGS: Gaussians with spherical harmonics, fitted directly."""

from typing import Any

import torch

from padgs_ns.core.feedback import Feedback
from padgs_ns.core.growth import MIN_COVERAGE
from padgs_ns.core.scene import Scene
from splatcore.camera import Camera
from splatcore.densify import MIN_OPACITY, USAGE, add_usage, forget_usage, grown
from splatcore.gaussians import Gaussians
from splatcore.rates import FROM_SEEDS, Rates
from splatcore.table import RowTable

SH_DEGREE = 3


def table_of(gaussians: Gaussians) -> RowTable:
    return RowTable.of(gaussians.rows, **{name: gaussians.rows.new_zeros(len(gaussians)) for name in USAGE})


class PlainLearner:
    def __init__(self, table: RowTable, distance: float, rounds: dict[int, int], rates: Rates = FROM_SEEDS) -> None:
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
        self.table = grown(table, self.rounds[step] - len(table), lambda rows, _: table_of(Gaussians(rows)))
        forget_usage(self.table)

    def state(self) -> dict[str, Any]:
        return dict(self.table.columns)
