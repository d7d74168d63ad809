"""The edge between nerfstudio's cameras and ours.

Gaussians stay in the capture's own world, so files and exports need no transform. nerfstudio's
viewer wants z up and a scene about one unit across, so only its cameras live in such a world.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float
from nerfstudio.cameras.cameras import Cameras, CameraType
from nerfstudio.data.scene_box import OrientedBox
from torch import Tensor

from splatcore.cameras.camera import FLIP_GL, Camera
from splatcore.cameras.lens import CameraModel, Lens
from splatcore.cameras.upright import upright_axes
from splatcore.errors import InputError

# The viewer opens looking along (−1, −1), so a rig's mean heading is turned that way.
_TURN = np.array([[-1, -1, 0], [1, -1, 0], [0, 0, 2**0.5]]) / 2**0.5
HALF_IPD = 0.032  # nerfstudio's, in the viewer's units
_ODS = {CameraType.OMNIDIRECTIONALSTEREO_L: -HALF_IPD, CameraType.OMNIDIRECTIONALSTEREO_R: HALF_IPD}
_VR180 = {CameraType.VR180_L: -HALF_IPD, CameraType.VR180_R: HALF_IPD}
_FOCAL: dict[CameraType, CameraModel] = {CameraType.PERSPECTIVE: "pinhole", CameraType.FISHEYE: "fisheye"}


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

    def capture_box(self, box: OrientedBox) -> OrientedBox:
        axes, centre = torch.from_numpy(self.axes.T), torch.from_numpy(self.centre)
        return OrientedBox(axes @ box.R.double(), axes @ box.T.double() / self.scale + centre, box.S / self.scale)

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
        """Convert a single one of nerfstudio's cameras to ours, in the capture's world."""
        kind, size = CameraType(int(camera.camera_type.item())), (int(camera.width.item()), int(camera.height.item()))
        if kind in _FOCAL:
            lens = Lens(_FOCAL[kind], *size, *(value.item() for value in (camera.fx, camera.fy, camera.cx, camera.cy)))
        elif kind in _VR180:
            lens = Lens.hemisphere(*size)
        elif kind in _ODS or kind == CameraType.EQUIRECTANGULAR:
            lens = Lens.panorama(*size)
        else:
            raise InputError(f"{kind.name.lower()} cameras cannot be rendered.")
        pose = camera.camera_to_worlds.reshape(-1, 4)[:3].cpu().double().numpy()
        # Scaling a pose's axes moves the eyes apart, and changes nothing else.
        stretch, position = float(np.linalg.norm(pose[:, 0])), pose[:, 3] + _VR180.get(kind, 0) * pose[:, 0]
        rotation = (self.axes.T @ pose[:, :3] @ FLIP_GL).T / stretch
        translation = -rotation @ (self.axes.T @ position / self.scale + self.centre)
        return Camera(lens, rotation, translation, _ODS.get(kind, 0) * stretch / self.scale)


CAPTURE_WORLD = ViewerWorld(np.eye(3), np.zeros(3), 1.0)
