"""Plain 3DGS: Gaussians with spherical harmonics, fitted directly."""

from typing import Any

import torch

from padgs_ns.core.fit.anchor_growth import MIN_COVERAGE
from padgs_ns.core.model.scene import PanoramaScene
from padgs_ns.core.plan import PanoramaRateScales
from splatcore.cameras.camera import Camera
from splatcore.render.gaussians import Gaussians
from splatcore.train.densify import MIN_OPACITY, STATS, accumulate_stats, densified, reset_stats
from splatcore.train.rates import FROM_SEEDS, Rates
from splatcore.train.step import StepResult
from splatcore.train.table import RowTable

SH_DEGREE = 3


def table_of(gaussians: Gaussians) -> RowTable:
    return RowTable.of(gaussians.rows, **{name: gaussians.rows.new_zeros(len(gaussians)) for name in STATS})


class PlainLearner:
    def __init__(self, table: RowTable, distance: float, rounds: dict[int, int], rates: Rates = FROM_SEEDS) -> None:
        """`rounds` says after how many steps to grow, and to what size."""
        self.table, self.rounds, self._distance, self._rates = table, rounds, distance, rates

    def __len__(self) -> int:
        return len(self.table)

    def parameters(self) -> list[torch.Tensor]:
        return [self.table.values]

    def show(self, scene: PanoramaScene) -> None:
        scene.baked = Gaussians(self.table.values)

    def gaussians(self, camera: Camera) -> Gaussians:
        return Gaussians(self.table.values)

    def learn(self, result: StepResult, progress: float, scales: PanoramaRateScales) -> None:
        rates = self._rates.at(progress, self._distance, self.table.values.shape[1], scales)
        self.table.adam_step(result.gradient, rates, result.stats.seen)
        accumulate_stats(self.table, result.stats)

    def grow(self, step: int) -> None:
        """Prune, then split the Gaussians with the highest densification scores."""
        table = self.table
        used = table["coverage"] > MIN_COVERAGE / 10 * table["views"]
        table = table.select(used & (Gaussians(table.values).opacities > MIN_OPACITY))
        self.table = densified(table, self.rounds[step] - len(table), lambda rows, _: table_of(Gaussians(rows)))
        reset_stats(self.table)

    def state(self) -> dict[str, Any]:
        return dict(self.table.columns)
