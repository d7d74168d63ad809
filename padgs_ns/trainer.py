"""`ns-train padgs`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from padgs_ns.core.plan import PLANS, Plan
from splatcore.errors import InputError
from splatcore.ns.config import SplatTrainerConfig, require_steps
from splatcore.ns.trainer import Fit, SplatTrainer


@dataclass
class PaDGSTrainerConfig(SplatTrainerConfig):
    _target: type = field(default_factory=lambda: PaDGSTrainer)
    max_num_iterations: int | None = None
    """Steps to take, in place of the number that --effort gives."""

    def plan(self) -> Plan:
        plan, tau = PLANS[self.effort or "draft"], self.pipeline.model.tau
        if not 0 <= tau <= 1:
            raise InputError(f"--pipeline.model.tau must be from 0 to 1, not {tau}.")
        steps = require_steps("--max-num-iterations", self.max_num_iterations, plan.steps)
        return replace(plan, steps=steps, tau=tau, seed=self.machine.seed)

    def prepare(self) -> None:
        super().prepare()
        self.max_num_iterations = self.plan().steps


class PaDGSTrainer(SplatTrainer):
    config: PaDGSTrainerConfig

    def start_fit(self, state: dict[str, Any] | None) -> Fit:
        from padgs_ns.core.fit import ScaffoldFit

        datamanager = self.pipeline.datamanager
        photos, points = datamanager.photos(0), datamanager.dataparser.capture.points
        fit = ScaffoldFit(photos, points, self.config.plan(), self.pipeline.device, state)
        self.pipeline.model.scaffold = fit.scaffold
        return fit
