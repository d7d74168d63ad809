"""PackUV in nerfstudio's tools: the live fit while training, and `scene.mkv` afterwards."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import torch
from nerfstudio.cameras.cameras import Cameras
from torch import Tensor
from tyro.conf import Suppress

from packuv_ns.frame_time import FRAME_VARIABLE, chosen_frame, frame_at
from splatcore.errors import InputError
from splatcore.ns.compat.commands import Command
from splatcore.ns.model import SplatModel, SplatModelConfig
from splatcore.render.gaussians import Gaussians
from splatcore.render.rasterizer import BLACK

if TYPE_CHECKING:
    from packuv_ns.core.fit.scene.scene import VideoScene
    from packuv_ns.core.scene_file import SceneFile
    from packuv_ns.viewer.frame_source import FrameSource


@dataclass
class PackUVModelConfig(SplatModelConfig):
    _target: type = field(default_factory=lambda: PackUVModel)
    sh_degree: Literal[0, 1, 2, 3] | None = None
    """The degree of view-dependent colour. By default a clip has none, and stills have what their number allows."""
    scene_path: Suppress[Path] = Path("scene.mkv")


class PackUVModel(SplatModel):
    config: PackUVModelConfig
    source: FrameSource

    def populate_modules(self) -> None:
        from packuv_ns.viewer.panel import PackUVPanel

        super().populate_modules()
        self.panel = PackUVPanel(self)
        self.live: VideoScene | None = None

    def near_plane(self) -> float:
        return (self.live or self._file).near

    def load_state(self, state: dict[str, Tensor]) -> None:
        from packuv_ns.core.scene_file import SceneFile
        from packuv_ns.viewer.frame_source import FileFrames

        self._file: SceneFile = SceneFile(self.config.scene_path, self.device)
        self.live, self.source = None, FileFrames(self._file)
        self._frames = self.source.frames
        self.background_color = torch.tensor(self._file.header.backdrop or BLACK)
        if not self._frames:
            raise InputError(f"{self._file.path} has no frames: training stopped before it finished the first.")
        self._chosen, self._announced = chosen_frame(self._frames), False

    def gaussians(self, camera: Cameras | None) -> Gaussians:
        if self.live is not None:
            return self.live.gaussians()
        frame, frames = self._frame_of(camera), self._frames
        if not frames[0] <= frame <= frames[-1]:
            raise InputError(f"{self._file.path} has no frame {frame:.10g}: it holds {frames[0]} to {frames[-1]}.")
        self.frame = round(frame)
        return self.source.at(frame)

    def _frame_of(self, camera: Cameras | None) -> float:
        """A dataset's camera names its frame, and others may have a time."""
        if camera is not None and camera.times is not None:
            named = (camera.metadata or {}).get("frame")
            return frame_at(camera.times.item(), self._frames) if named is None else int(named.item())
        if not self._announced and (camera is not None or Command.EXPORT_SPLAT.running()):
            self._announced, choice = True, f"{FRAME_VARIABLE} chooses from {self._frames[0]} to {self._frames[-1]}"
            print(f"No time is given, so this is frame {self._chosen:.10g}. {choice}.")
        return self._chosen
