"""How much work PaD-GS puts into a capture, and which of its parts are on."""

from dataclasses import dataclass, field

from splatcore.train.options import Demand, Effort, PhotometricWeights, RateScales

STEPS_PER_PHOTO = 300  # With the decoder, a capture of few photos gains nothing from more.
STEPS: dict[Effort, tuple[int, int]] = {"draft": (2_000, 2_000), "standard": (3_000, 10_000), "paper": (30_000, 30_000)}
"""With the decoder: the fewest and the most."""
PLAIN: dict[Effort, Demand] = {
    "draft": Demand(2_100, 1.0, 600_000),
    "standard": Demand(4_000, 1.4, 2_100_000),
    "paper": Demand(30_000, 1.4, 2_100_000),
}
BAKE_SHARE = 0.25  # of the steps
MIN_ANCHORS, MAX_ANCHORS = 1_000, 500_000
FINE_BLUR = 0.1  # pixels²: about a photo's own, where 3DGS's would soften every edge


@dataclass
class PanoramaWeights(PhotometricWeights):
    scale_weight: float = 1e-4
    """With --restraints: the weight of the regularizer that shrinks Gaussians wider than 0.08 radians."""
    opacity_weight: float = 0.002
    """With --restraints: the weight of the regularizer on the sum of the opacities."""
    solidity_weight: float = 0.02
    """With --restraints: the weight of the loss for seeing past the points that the fit started from."""


@dataclass
class PanoramaRateScales(RateScales):
    feature_lr_scale: float = 1.0
    """Multiplies the learning rate of the anchors' features."""
    pose_lr_scale: float = 1.0
    """With --refine-poses: multiplies the learning rate of the poses."""


@dataclass(frozen=True)
class PanoramaPlan:
    steps: int
    tau: float = 0.0
    seed: int = 0
    dagd: bool = False
    """Without it there are no anchors and no decoder: the Gaussians are fitted directly."""
    demand: Demand = PLAIN["draft"]
    """Sizes a fit without the decoder."""
    own_steps: bool = False
    """Whether the steps are to follow the scene's size."""
    max_gaussians: int | None = None
    weight_map: bool = True
    paper: bool = False
    """The authors' seeding, rates, growth and Ω, at one resolution and with no exposure fitting."""
    find_tripod: bool = True
    refine_poses: bool = False
    max_anchors: int = MAX_ANCHORS
    restraints: bool = True
    blur: float = FINE_BLUR
    weights: PanoramaWeights = field(default_factory=PanoramaWeights)
    lr_scales: PanoramaRateScales = field(default_factory=PanoramaRateScales)

    @property
    def bake_steps(self) -> int:
        return round(BAKE_SHARE * self.steps) if self.dagd else 0


def steps_for(effort: Effort, photos: int) -> int:
    """Return the steps of a fit with the decoder."""
    fewest, most = STEPS[effort]
    return min(max(STEPS_PER_PHOTO * photos, fewest), most)
