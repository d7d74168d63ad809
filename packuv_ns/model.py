"""PackUV in nerfstudio's tools: the live fit while training, and `scene.mkv` afterwards."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from nerfstudio.cameras.cameras import Cameras
from torch import Tensor
from tyro.conf import Suppress

from splatcore.errors import InputError
from splatcore.gaussians import Gaussians
from splatcore.ns.model import SplatModel, SplatModelConfig

if TYPE_CHECKING:
    from packuv_ns.core.scene import Scene
    from packuv_ns.core.scene_file import SceneFile


@dataclass
class PackUVModelConfig(SplatModelConfig):
    _target: type = field(default_factory=lambda: PackUVModel)
    sh_degree: Literal[0, 1, 2, 3] = 0
    """The degree of view-dependent colour. Each Gaussian takes 17, 26, 41 or 62 bytes before coding."""
    scene_path: Suppress[Path] = Path("scene.mkv")


class PackUVModel(SplatModel):
    config: PackUVModelConfig

    def populate_modules(self) -> None:
        super().populate_modules()
        self.live: Scene | None = None
        self._decoded: tuple[int, Gaussians] | None = None

    def near_plane(self) -> float:
        return (self.live or self._file).near

    def save_state(self) -> dict[str, Tensor]:
        """Nothing: the scene is in its own file."""
        return {}

    def load_state(self, state: dict[str, Tensor]) -> None:
        from packuv_ns.core.scene_file import SceneFile

        self._file: SceneFile = SceneFile(self.config.scene_path, self.device)
        self.live = self._decoded = None

    def gaussians(self, camera: Cameras | None) -> Gaussians:
        if self.live is not None:
            return self.live.gaussians()
        index = self._frame_index(camera)
        if self._decoded is None or self._decoded[0] != index:
            self._decoded = (index, self._file[index])
        return self._decoded[1]

    def _frame_index(self, camera: Cameras | None) -> int:
        """A dataset's camera names its frame. Otherwise time runs from 0 to 1 over the file, and defaults to 0."""
        file = self._file
        if camera is None or camera.times is None:
            return 0
        if "frame" not in (camera.metadata or {}):
            return round(float(camera.times.clamp(0, 1).item()) * (len(file) - 1))
        frame = int(camera.metadata["frame"].item())
        if not 0 <= frame - file.first_frame < len(file):
            raise InputError(f"{file.path} has no frame {frame}: training stopped after {len(file)} frames.")
        return frame - file.first_frame
