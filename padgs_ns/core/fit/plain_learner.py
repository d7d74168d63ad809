"""Plain 3DGS: Gaussians with spherical harmonics, fitted directly."""

from dataclasses import replace
from typing import Any

import torch

from padgs_ns.core.model.scene import PanoramaScene
from padgs_ns.core.plan import PanoramaRateScales
from splatcore.cameras.camera import Camera
from splatcore.render.gaussians import Gaussians
from splatcore.train.course import BETAS, Course, wanting
from splatcore.train.densify import MIN_OPACITY, STATS, accumulate_stats, densified, reset_stats
from splatcore.train.rates import FROM_SEEDS
from splatcore.train.step import StepResult
from splatcore.train.table import RowTable

MIN_COVERAGE = 0.005  # pixels a view
RATES = replace(FROM_SEEDS, view_share=0.05)


def table_of(gaussians: Gaussians) -> RowTable:
    return RowTable.of(gaussians.rows, **{name: gaussians.rows.new_zeros(len(gaussians)) for name in STATS})


class PlainLearner:
    def __init__(self, table: RowTable, distance: float, course: Course) -> None:
        self.table, self.rounds, self._distance, self._course = table, course.rounds, distance, course

    def __len__(self) -> int:
        return len(self.table)

    def parameters(self) -> list[torch.Tensor]:
        return [self.table.values]

    def show(self, scene: PanoramaScene) -> None:
        scene.baked = Gaussians(self.table.values)

    def gaussians(self, camera: Camera) -> Gaussians:
        return Gaussians(self.table.values)

    def learn(self, result: StepResult, progress: float, scales: PanoramaRateScales) -> None:
        table, course = self.table, self._course
        course.observe(step := round(progress * course.steps), table, result)
        rates = RATES.at(progress, self._distance, table.values.shape[1], scales)
        table.adam_step(result.gradient, rates, result.stats.seen, BETAS)
        accumulate_stats(table, result.stats)
        course.before(step + 1, table)

    def grow(self, step: int) -> None:
        """Prune, then split the Gaussians that want it most."""
        table = self.table
        table["screen_gradient"].mul_(wanting(table))
        used = table["coverage"] > MIN_COVERAGE * table["views"]
        table = table.select(used & (Gaussians(table.values).opacities > MIN_OPACITY))
        self.table = densified(table, self.rounds[step] - len(table), lambda rows, _: table_of(Gaussians(rows)))
        reset_stats(self.table)

    def state(self) -> dict[str, Any]:
        return dict(self.table.columns)
