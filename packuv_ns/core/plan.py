"""How much work PackUV puts into a capture."""

from dataclasses import dataclass

from splatcore.effort import Effort


@dataclass(frozen=True)
class Plan:
    first_frame_steps: int
    frame_steps: int
    sh_degree: int = 0
    seed: int = 0


PLANS: dict[Effort, Plan] = {
    "draft": Plan(1_500, 120),
    "standard": Plan(6_000, 500),
    "paper": Plan(30_000, 2_000),
}
