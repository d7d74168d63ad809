"""How much work PackUV puts into a capture, and which parts of the method take part."""

from dataclasses import dataclass
from typing import Literal

from splatcore.effort import Effort

Labels = Literal["visibility", "union", "none"]
FlowName = Literal["dis", "raft"]
KEYFRAME_EFFORT = 3  # times an ordinary frame's steps


@dataclass(frozen=True)
class Plan:
    first_frame_steps: int
    frame_steps: int
    sh_degree: int = 0
    seed: int = 0
    grid_side: int | None = None
    """M and N. Without it, the grid is sized from the scene."""
    keyframes: bool = True
    labels: Labels = "visibility"
    uv_fitting: bool = True
    lpo: bool = True
    flow: FlowName = "dis"
    raft_weights: str | None = None

    def steps_for(self, keyframe: bool) -> int:
        """Of a frame after the first."""
        return self.frame_steps * (KEYFRAME_EFFORT if keyframe else 1)


PLANS: dict[Effort, Plan] = {
    "draft": Plan(1_500, 120),
    "standard": Plan(4_000, 300),
    "paper": Plan(30_000, 2_000, grid_side=1024),
}
