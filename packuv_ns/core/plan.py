"""How much work PackUV puts into a capture, and which parts of the method take part."""

from dataclasses import dataclass, field
from typing import Literal

from splatcore.train.options import Effort, PhotometricWeights, RateScales

Labels = Literal["visibility", "union", "none"]
FlowName = Literal["dis", "raft"]
STILL_EFFORT = 0.53  # of the first frame's steps are for stills. In a clip, every later frame gains from more.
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
    own_steps: bool = False
    """Whether the first frame's steps are those of a typical scene, and are to follow this one's size."""
    density: float | None = 0.5
    """Gaussians for each pixel of detail. Without it, the size follows the steps, and steps draw more pixels."""
    detail_pixels: int = 400_000
    """The size of picture in which detail is counted."""
    max_gaussians: int | None = None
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
    "draft": VideoPlan(2_400, 72, own_steps=True),
    "standard": VideoPlan(5_400, 200, own_steps=True, density=1.2, detail_pixels=2_100_000, coarseness=0.7),
    "paper": VideoPlan(30_000, 2_000, density=None, grid_side=1024, coarseness=0, nodes=False),
}
