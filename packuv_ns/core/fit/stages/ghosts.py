"""Ghost pruning: finding the dynamic Gaussians that something has left behind. Both tests are space carving.

- A pixel is clear if the static scene alone matches the photo there, and the dynamic Gaussians spoil it. Nothing
  dynamic belongs anywhere on such a pixel's ray.
- What a vanished object hid was never fitted, so no pixel of it is clear. Its Gaussians are told by photo-consistency
  instead: most cameras see an unexplained pixel at their centres, and few see their colour. Steps would only paint them
  like the background, which is wrong from every other side.
"""

from collections.abc import Sequence

from jaxtyping import Bool
from torch import Tensor

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.stages.changed_pixels import PixelMask
from packuv_ns.core.fit.stages.residuals import Residuals
from packuv_ns.core.motion.labels import votes_needed
from splatcore.init.stereo import pixel_under
from splatcore.render.gaussians import Gaussians
from splatcore.train.targets import Target

# Shares of the cameras that have the Gaussian in view.
CLEAR_SHARE, UNEXPLAINED_SHARE, AGREEING_SHARE = 0.35, 0.5, 0.3
COLOUR_TOLERANCE = 0.08  # of 1, in any channel
VANISHED_SHARE = 0.03  # of the dynamic Gaussians


def prune_ghosts(scene: VideoScene, photos: Sequence[Target], masks: Sequence[PixelMask | None]) -> Residuals:
    """Prune by both tests, and return the residuals. If much has vanished, they are measured again without it."""
    dynamic, residuals = scene.dynamic, Residuals.of(scene, photos, masks)
    in_the_clear, inconsistent = _carve(dynamic.gaussians(), photos, residuals)
    if inconsistent.sum() > VANISHED_SHARE * len(dynamic):
        dynamic.table = dynamic.table.select(~inconsistent)
        residuals = Residuals.of(scene, photos, masks)
        in_the_clear, inconsistent = _carve(dynamic.gaussians(), photos, residuals)
    dynamic.table = dynamic.table.select(~(in_the_clear | inconsistent))
    return residuals


def _carve(
    gaussians: Gaussians, photos: Sequence[Target], residuals: Residuals
) -> tuple[Bool[Tensor, "n"], Bool[Tensor, "n"]]:
    """Return which Gaussians each test finds, by the pixels under their centres."""
    means, colours = gaussians.means.contiguous(), gaussians.colours
    clear, unexplained, agreeing, seeing = means.new_zeros(4, len(means))
    for photo, clear_mask, unexplained_mask in zip(photos, residuals.clear, residuals.unexplained, strict=True):
        if photo.absent:
            continue
        index, inside = pixel_under(photo.camera, means)
        clear += inside & clear_mask.flatten()[index]
        unexplained += inside & unexplained_mask.flatten()[index]
        agreeing += inside & ((photo.pixels.flatten(0, 1)[index] / 255 - colours).abs().amax(1) < COLOUR_TOLERANCE)
        seeing += inside
    needed = votes_needed(sum(not photo.absent for photo in photos))
    wrong = (unexplained >= needed) & (unexplained > UNEXPLAINED_SHARE * seeing)
    return (clear >= needed) & (clear > CLEAR_SHARE * seeing), wrong & (agreeing < AGREEING_SHARE * seeing)
