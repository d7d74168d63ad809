"""The camera that `ns-render spiral` circles around, rolled to make up for how that command turns it."""

from dataclasses import dataclass, replace

import torch
from nerfstudio.cameras.cameras import Cameras


@dataclass(frozen=True)
class SpiralStart:
    camera: Cameras
    includes_time: bool

    def get_camera(self, image_idx: int) -> tuple[Cameras, dict[str, torch.Tensor]]:
        """nerfstudio takes a camera's z axis in the world for its own up, which rolls it. This rolls it back."""
        pose = self.camera.camera_to_worlds[0].clone()
        roll = torch.atan2(pose[0, 2], pose[1, 2])
        pose[:, :2] = pose[:, :2] @ torch.tensor([[roll.cos(), -roll.sin()], [roll.sin(), roll.cos()]])
        return replace(
            self.camera, camera_to_worlds=pose[None], times=torch.zeros(1, 1) if self.includes_time else None
        ), {}
