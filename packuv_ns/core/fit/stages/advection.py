"""Stage 3: carry the dynamic Gaussians to where, and how bright, the new photos show them, before any step."""

from collections.abc import Sequence

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.stages.freezing import ObservedFlow
from packuv_ns.core.fit.stages.relighting import relight
from packuv_ns.core.motion.scene_flow import lift_flow
from splatcore.train.targets import Target


def advect(scene: VideoScene, observed: ObservedFlow, photos: Sequence[Target], relit: bool) -> None:
    """Move each dynamic Gaussian by its scene flow and, if the light has changed, scale its colour."""
    if observed.cameras and len(scene.dynamic):
        means = scene.dynamic.gaussians().means.contiguous()
        scene.dynamic.move(lift_flow(means, observed.cameras, observed.flow, observed.weight))
    if relit:
        relight(scene, photos)
