"""How much work PaD-GS puts into a capture."""

from dataclasses import dataclass

from padgs_ns.core.modulation import TAU
from splatcore.effort import Effort


@dataclass(frozen=True)
class Plan:
    steps: int
    tau: float = TAU
    seed: int = 0


PLANS: dict[Effort, Plan] = {
    "draft": Plan(2_000),
    "standard": Plan(10_000),
    "paper": Plan(30_000),
}
