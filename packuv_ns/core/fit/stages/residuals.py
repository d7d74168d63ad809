"""Where each camera still sees the scene wrong, once the dynamic Gaussians have been moved."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.scene.static_cache import StaticCache
from packuv_ns.core.fit.stages.changed_pixels import PixelMask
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
        found = Residuals({}, [], [])
        for index, (photo, mask) in enumerate(zip(photos, masks, strict=True)):
            if photo.absent:
                found.unexplained.append(nothing := photo.weights() > 0)
                found.clear.append(nothing)
                continue
            dynamic, subsampling = scene.project(moved, photo.camera), scene.coarse_subsampling(photo.camera)
            active = subsampling.filled(rasterize(subsampling.splats(dynamic), subsampling.lens).alpha > DRAWN)
            active = active if mask is None else active | mask
            cache = StaticCache.of(scene.project(frozen, photo.camera), photo, active)
            unexplained = clear = torch.zeros_like(active)
            if cache is not None:
                found.caches[index], cache = cache, cache.subsampled(subsampling)
                error, without = (
                    cache.target.error(scene.exposed(picture.rgb, index), picture.alpha)
                    for picture in map(cache.draw, (dynamic, None))
                )
                unexplained = cache.whole(error > UNEXPLAINED)
                clear = cache.whole((without < MATCHED) & (error > without + HARM))
            found.unexplained.append(unexplained)
            found.clear.append(clear)
        return found
