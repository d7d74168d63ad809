"""How much work PaD-GS puts into a capture, and which of its parts are on."""

from dataclasses import dataclass

from splatcore.effort import Effort

STEPS_PER_PHOTO = 300  # A capture of few photos gains nothing from more.
STEPS: dict[Effort, tuple[int, int]] = {"draft": (2_000, 2_000), "standard": (3_000, 10_000), "paper": (30_000, 30_000)}
"""The fewest and the most."""
BAKE_SHARE = 0.25  # of the steps
MIN_ANCHORS, MAX_ANCHORS = 1_000, 500_000
FINE_BLUR = 0.1  # pixels²: about a photo's own, where 3DGS's would soften every edge


@dataclass(frozen=True)
class Plan:
    steps: int
    tau: float = 0.0
    seed: int = 0
    dagd: bool = True
    """Without it there are no anchors and no decoder: the fit is plain panoramic 3DGS."""
    weight_map: bool = True
    paper: bool = False
    """The authors' seeding, rates, growth and Ω, at one resolution and with no exposure fitting."""
    find_tripod: bool = True
    refine_poses: bool = False
    max_anchors: int = MAX_ANCHORS
    restraints: bool = True
    blur: float = FINE_BLUR

    @property
    def bake_steps(self) -> int:
        return round(BAKE_SHARE * self.steps) if self.dagd else 0


def steps_for(effort: Effort, photos: int) -> int:
    fewest, most = STEPS[effort]
    return min(max(STEPS_PER_PHOTO * photos, fewest), most)
