"""How much work PackUV puts into a capture, and which parts of the method take part."""

from dataclasses import dataclass, field
from typing import Literal

from splatcore.train.options import Effort, PhotometricWeights, RateScales

Labels = Literal["visibility", "union", "none"]
FlowName = Literal["dis", "raft"]
KEYFRAME_EFFORT = 3  # times an ordinary frame's steps


@dataclass
class VideoWeights(PhotometricWeights):
    depth_weight: float = 0.1
    """The weight of the relative depth error, where the capture has depth maps."""
    scale_weight: float = 1e-4
    """The weight of the regularizer that shrinks Gaussians wider than a twentieth of the scene."""
    opacity_weight: float = 1e-4
    """The weight of the regularizer that drives each opacity toward 0 or 1."""
    overdraw_weight: float = 4e-6
    """The weight of the regularizer on the number of splats over the mean pixel."""


@dataclass(frozen=True)
class VideoPlan:
    first_frame_steps: int
    frame_steps: int
    sh_degree: int = 0
    seed: int = 0
    grid_side: int | None = None
    """M and N. Without it, the grid is sized from the scene."""
    coarseness: float = 1
    """Multiplies the steps by which Gaussians change from frame to frame. At 0, they change by single codes."""
    nodes: bool = True
    """Whether nodes carry the dynamic Gaussians."""
    keyframes: bool = True
    labels: Labels = "visibility"
    uv_fitting: bool = True
    lpo: bool = True
    flow: FlowName = "dis"
    raft_weights: str | None = None
    weights: VideoWeights = field(default_factory=VideoWeights)
    lr_scales: RateScales = field(default_factory=RateScales)

    def steps_for(self, keyframe: bool) -> int:
        """Return the number of steps for a frame after the first."""
        return self.frame_steps * (KEYFRAME_EFFORT if keyframe else 1)


PLANS: dict[Effort, VideoPlan] = {
    "draft": VideoPlan(1_500, 72),
    "standard": VideoPlan(4_000, 200, coarseness=0.7),
    "paper": VideoPlan(30_000, 2_000, grid_side=1024, coarseness=0, nodes=False),
}
