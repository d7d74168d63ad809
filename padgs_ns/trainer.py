"""`ns-train padgs`."""

from dataclasses import dataclass, field
from typing import Any

from padgs_ns.core.model.anchors import OFFSETS
from padgs_ns.core.model.modulation import TAU
from padgs_ns.core.plan import (
    FINE_BLUR,
    MAX_ANCHORS,
    MIN_ANCHORS,
    PLAIN,
    PanoramaPlan,
    PanoramaRateScales,
    PanoramaWeights,
    steps_for,
)
from padgs_ns.core.scores import ROAM_ROWS
from splatcore.errors import InputError
from splatcore.kernels.choice import Choice
from splatcore.kernels.constants import BLUR
from splatcore.ns.config import SplatTrainerConfig
from splatcore.ns.trainer import SplatTrainer
from splatcore.train.fit import Fit
from splatcore.train.options import require_gaussians, require_steps


@dataclass
class PaDGSTrainerConfig(PanoramaRateScales, PanoramaWeights, SplatTrainerConfig):
    _target: type = field(default_factory=lambda: PaDGSTrainer)
    max_num_iterations: int | None = None
    """Steps to take before any baking, in place of the number that --effort and the scene give."""
    max_anchors: int = MAX_ANCHORS
    """The most anchors of the decoder. Without it, there are at most six Gaussians for each."""
    max_gaussians: int | None = None
    """The most Gaussians. By default it is what the free memory allows; most scenes need fewer."""
    find_tripod: bool | None = None
    """Mask whatever travels with the camera, such as a tripod or its operator. On, except with --effort paper."""
    refine_poses: bool = False
    """Correct the training cameras' poses while fitting."""
    dagd: bool | None = None
    """Decode Gaussians from anchors, and then bake them. Off, except with --effort paper or DAOM."""
    daom: bool | None = None
    """Take opacity away toward the poles. Off, except with --effort paper."""
    weight_map: bool = True
    """Weigh each pixel's loss by its area on the sphere."""
    fine_filter: bool | None = None
    """Draw panoramas with a third of 3DGS's low-pass filter, which is sharper. On, except with --effort paper."""
    restraints: bool | None = None
    """Keep Gaussians few and narrow, so that pinhole views have no fog. On, except with --effort paper."""

    def plan(self) -> PanoramaPlan:
        paper, tau = self.effort == "paper", self.pipeline.model.tau

        def ours(switch: bool | None) -> bool:
            return not paper if switch is None else switch

        dagd = bool(paper or self.daom or tau) if self.dagd is None else self.dagd
        if tau is None:
            tau = TAU if (paper and dagd if self.daom is None else self.daom) else 0.0
        if not 0 <= tau <= 1:
            raise InputError(f"--pipeline.model.tau must be from 0 to 1, not {tau}.")
        if tau and not (dagd and self.daom in (None, True)):
            raise InputError("DAOM, and so --pipeline.model.tau, cannot go with --daom False or --dagd False.")
        if self.max_anchors < MIN_ANCHORS:
            raise InputError(f"--max-anchors must be at least {MIN_ANCHORS}, not {self.max_anchors}.")
        photos, effort = len(self.pipeline.datamanager.parser().views("train")), self.effort or "draft"
        steps = steps_for(effort, photos) if dagd else PLAIN[effort].steps
        most = require_gaussians(self.max_gaussians)
        return PanoramaPlan(
            require_steps("--max-num-iterations", self.max_num_iterations, steps),
            tau,
            self.machine.seed,
            dagd=dagd,
            demand=PLAIN[effort],
            own_steps=self.max_num_iterations is None and not (dagd or paper),
            max_gaussians=most,
            max_anchors=min(self.max_anchors, most // OFFSETS) if most and dagd else self.max_anchors,
            paper=paper,
            find_tripod=ours(self.find_tripod),
            restraints=ours(self.restraints),
            blur=FINE_BLUR if ours(self.fine_filter) else BLUR,
            weights=PanoramaWeights.of(self),
            lr_scales=PanoramaRateScales.of(self),
            **{name: getattr(self, name) for name in ("weight_map", "refine_poses")},
        )

    def idle_options(self, parser: Any) -> dict[str, str]:
        plan, idle = self.plan(), dict[str, str]()
        for used, names, when in (
            (plan.restraints, ("scale_weight", "opacity_weight", "solidity_weight"), "without --restraints"),
            (plan.refine_poses, ("pose_lr_scale",), "without --refine-poses"),
            (plan.dagd, ("feature_lr_scale",), "without --dagd"),
            (not plan.paper, ("exposure_lr_scale",), "with --effort paper"),
        ):
            idle |= {} if used else dict.fromkeys(names, when)
        return idle

    def prepare(self) -> None:
        super().prepare()
        plan, model = self.plan(), self.pipeline.model
        self.max_num_iterations = None if plan.own_steps else plan.steps
        self.dagd, model.tau, model.paper_scoring = plan.dagd, plan.tau, plan.paper
        if plan.paper and self.pipeline.datamanager.parser().capture.layout == "360roam":
            model.scored_rows = ROAM_ROWS

    def start_fit(self, state: dict[str, Any] | None, choice: Choice, **callbacks: Any) -> Fit:
        from padgs_ns.core.fit.loop import PanoramaFit

        parser = self.pipeline.datamanager.parser()
        photos = [view.photo for view in parser.views("train")]
        points, device = parser.capture.points, choice.ready_device()
        return PanoramaFit(photos, points, self.plan(), device, state, reread=parser.record.outdated, **callbacks)


class PaDGSTrainer(SplatTrainer):
    config: PaDGSTrainerConfig

    def show(self, fit: Any) -> None:
        self.pipeline.model.scene, self.pipeline.model.fitting = fit.scene, True
