"""A frame after the first, as the five stages that docs/architecture.md describes."""

from collections.abc import Iterator, Sequence

from torch import Tensor

from packuv_ns.core.fit.clip import Frame
from packuv_ns.core.fit.report import Cause
from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.stages.advection import advect
from packuv_ns.core.fit.stages.changed_pixels import changed_pixels
from packuv_ns.core.fit.stages.content import update_content
from packuv_ns.core.fit.stages.freezing import freeze_static
from packuv_ns.core.fit.stages.refit import refit
from splatcore.train.targets import Target


def refine_frame(
    scene: VideoScene, frame: Frame, before: Sequence[Target], photos: Sequence[Target], cause: Cause | None
) -> Iterator[Tensor]:
    """Bring the scene from the photos `before` to this frame's, and yield each step's loss.

    `cause` says why it is a keyframe, if it is one.
    """
    keyframe = cause is not None
    masks = changed_pixels(scene, photos, frame.motions, keyframe)
    observed = freeze_static(scene, photos, masks, frame.motions)
    advect(scene, observed, before, photos, frame.index, relit=cause == "appearance")
    caches, added = update_content(scene, frame, photos, masks, keyframe)
    yield from refit(scene, caches, added, frame.index, keyframe)
