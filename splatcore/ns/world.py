"""The edge between nerfstudio's cameras and ours.

Gaussians stay in the capture's own world, so files and exports need no transform. nerfstudio's
viewer wants z up and a scene about one unit across, so only its cameras live in such a world.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from nerfstudio.cameras.cameras import Cameras, CameraType
from torch import Tensor

from splatcore.camera import FLIP_GL, Camera, Lens, upright_axes
from splatcore.errors import InputError

# The viewer opens looking along (−1, −1), so a rig's mean heading is turned that way.
_TURN = np.array([[-1, -1, 0], [1, -1, 0], [0, 0, 2**0.5]]) / 2**0.5


@dataclass(frozen=True)
class ViewerWorld:
    """x_nerfstudio = scale · axes · (x_capture − centre)."""

    axes: Float[np.ndarray, "3 3"]
    centre: Float[np.ndarray, "3"]
    scale: float

    @staticmethod
    def around(cameras: Sequence[Camera]) -> ViewerWorld:
        centres = np.array([camera.centre for camera in cameras])
        radius = float(np.linalg.norm(centres - centres.mean(0), axis=1).max())
        return ViewerWorld(_TURN @ upright_axes(cameras), centres.mean(0), 1 / radius if radius > 1e-9 else 1.0)

    @property
    def transform(self) -> Float[Tensor, "3 4"]:
        return torch.tensor(np.column_stack([self.axes, -self.axes @ self.centre]), dtype=torch.float32)

    def points(self, points: Float[Tensor, "n 3"]) -> Float[Tensor, "n 3"]:
        return self.scale * (points - points.new_tensor(self.centre)) @ points.new_tensor(self.axes).T

    def to_nerfstudio(self, cameras: Sequence[Camera]) -> Cameras:
        poses = [
            np.column_stack([self.axes @ c.rotation.T @ FLIP_GL, self.scale * self.axes @ (c.centre - self.centre)])
            for c in cameras
        ]
        lenses = [camera.lens for camera in cameras]
        focals = [(lens.width / 2, lens.height) if lens.panoramic else (lens.fx, lens.fy) for lens in lenses]
        return Cameras(
            torch.tensor(np.array(poses), dtype=torch.float32),
            *torch.tensor(focals, dtype=torch.float32).T[..., None],
            *torch.tensor([(lens.cx, lens.cy) for lens in lenses], dtype=torch.float32).T[..., None],
            *torch.tensor([(lens.width, lens.height) for lens in lenses]).T[..., None],
            camera_type=[CameraType.EQUIRECTANGULAR if lens.panoramic else CameraType.PERSPECTIVE for lens in lenses],
            metadata={},
        )

    def from_nerfstudio(self, camera: Cameras) -> Camera:
        """`camera` holds a single camera."""
        kind, size = CameraType(int(camera.camera_type.item())), (int(camera.width.item()), int(camera.height.item()))
        if kind == CameraType.EQUIRECTANGULAR:
            lens = Lens.panorama(*size)
        elif kind == CameraType.PERSPECTIVE:
            lens = Lens("pinhole", *size, *(value.item() for value in (camera.fx, camera.fy, camera.cx, camera.cy)))
        else:
            raise InputError(f"{kind.name.lower()} cameras cannot be rendered: use perspective or equirectangular.")
        pose = camera.camera_to_worlds.reshape(-1, 4)[:3].cpu().double().numpy()
        rotation = (self.axes.T @ pose[:, :3] @ FLIP_GL).T
        return Camera(lens, rotation, -rotation @ (self.axes.T @ pose[:, 3] / self.scale + self.centre))
