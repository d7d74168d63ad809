"""A run's baked Gaussians, as the commands that hand them on want them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dataparsers.record import CameraRecord
from padgs_ns.commands.pipeline import load_pipeline
from padgs_ns.core.tour import Tour
from splatcore.cameras.camera import Camera
from splatcore.cameras.upright import level_axes
from splatcore.io.crop import Box
from splatcore.io.export_world import Upright
from splatcore.render.gaussians import Gaussians
from splatcore.render.support import supported


@dataclass(frozen=True)
class Baked:
    gaussians: Gaussians
    record: CameraRecord
    near: float

    @staticmethod
    def of(run: Path) -> Baked:
        pipeline = load_pipeline(run)
        return Baked(
            Gaussians(pipeline.model.baked().rows.cpu()), pipeline.datamanager.record, pipeline.model.scene.near
        )

    @property
    def cameras(self) -> list[Camera]:
        return [view.camera for view in self.record.views("train")]

    @property
    def upright(self) -> Upright:
        return Upright(level_axes(self.cameras), np.mean([camera.centre for camera in self.cameras], 0))

    def cropped(self, crop: str | None, world: Upright, tidy: bool) -> Gaussians:
        if crop is None:
            return self.gaussians
        box = Box.parse(crop, world)
        kept = self.gaussians[box.holds(self.gaussians.means)]
        kept = kept[supported(kept, kept.means, self.cameras, self.near)] if tidy else kept
        if not len(kept):
            raise box.empty(self.gaussians.means)
        return kept

    def tour(self, crop: str | None = None, tidy: bool = True) -> Tour:
        """Its places are those of all the photos, held out or not."""
        places = {view.name: view.camera for view in self.record.recorded}
        return Tour(self.cropped(crop, self.upright, tidy), self.gaussians, places, self.upright.axes, self.near)
