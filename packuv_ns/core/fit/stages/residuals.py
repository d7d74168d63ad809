"""Where each camera still sees the scene wrong, once the dynamic Gaussians have been moved."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import torch

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.static_cache import StaticCache
from packuv_ns.core.fit.stages.changed_pixels import PixelMask
from splatcore.kernels.tasks import side_by_side
from splatcore.render.rasterizer import rasterize
from splatcore.train.targets import Target

DRAWN = 0.05  # the least alpha of the dynamic Gaussians for which a tile is refitted
UNEXPLAINED = 0.1  # colour error, of 1
MATCHED, HARM = 0.06, 0.05  # the static scene's error where it is right, and what a ghost adds to it


@dataclass(frozen=True)
class Residuals:
    caches: dict[int, StaticCache]
    """By camera, for those that see anything change."""
    unexplained: list[PixelMask]
    """Where the render is far from the photo."""
    clear: list[PixelMask]
    """Where the static Gaussians alone are right, and the dynamic ones spoil it."""

    @staticmethod
    def of(scene: VideoScene, photos: Sequence[Target], masks: Sequence[PixelMask | None]) -> Residuals:
        """Draw each camera's changed tiles with and without the dynamic Gaussians, and compare both with its photo."""
        frozen, moved = scene.dynamic.gaussians(scene.frozen), scene.dynamic.gaussians()

        def compare(
            index: int, photo: Target, mask: PixelMask | None
        ) -> tuple[StaticCache | None, PixelMask, PixelMask]:
            if photo.absent:
                return None, (nothing := photo.weights() > 0), nothing
            dynamic, subsampling = scene.project(moved, photo.camera), scene.coarse_subsampling(photo.camera)
            active = subsampling.filled(rasterize(subsampling.splats(dynamic), subsampling.lens).alpha > DRAWN)
            active = active if mask is None else active | mask
            if (cache := StaticCache.of(scene.project(frozen, photo.camera), photo, active)) is None:
                return None, (nothing := torch.zeros_like(active)), nothing
            coarse = cache.subsampled(subsampling)
            error, without = (
                coarse.target.error(scene.exposed(picture.rgb, index), picture.alpha)
                for picture in map(coarse.draw, (dynamic, None))
            )
            return (
                cache,
                coarse.whole(error > UNEXPLAINED),
                coarse.whole((without < MATCHED) & (error > without + HARM)),
            )

        caches, unexplained, clear = zip(*side_by_side(scene.device, compare, count(), photos, masks), strict=True)
        return Residuals({index: cache for index, cache in enumerate(caches) if cache}, [*unexplained], [*clear])
