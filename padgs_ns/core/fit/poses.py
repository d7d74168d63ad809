"""Pose refinement. Moving a camera one way is moving every Gaussian the other, so their gradient gives the camera's."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from jaxtyping import Float
from scipy.spatial.transform import Rotation
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.render.gaussians import MEANS, QUATS, Gaussians
from splatcore.train.per_camera import PerCameraParameters


class Poses(PerCameraParameters):
    """For each camera, a turn in radians and a shift in scene distances, along the world's axes."""

    def __init__(self, cameras: Sequence[Camera], distance: float) -> None:
        super().__init__(len(cameras), torch.device("cpu"))
        self._distance = distance

    def refined(self, index: int, camera: Camera) -> Camera:
        turn, shift = self.table.values[index].double().view(2, 3).numpy()
        rotation = camera.rotation @ Rotation.from_rotvec(turn).as_matrix().T
        return replace(camera, rotation=rotation, translation=-rotation @ (camera.centre + self._distance * shift))

    def learn(
        self, index: int, camera: Camera, gaussians: Gaussians, gradient: Float[Tensor, "n columns"], rate: float
    ) -> None:
        self.step(index, self.slope(camera, gaussians, gradient), torch.full((6,), rate))

    @torch.no_grad()
    def slope(self, camera: Camera, gaussians: Gaussians, gradient: Float[Tensor, "n columns"]) -> Float[Tensor, "6"]:
        """Return the loss's gradient by the camera's turn and shift: minus the torque and the force on the
        Gaussians.
        """
        force, (by_w, by_xyz), (w, xyz) = (
            gradient[:, MEANS],
            *(part[:, QUATS].split((1, 3), 1) for part in (gradient, gaussians.rows)),
        )
        lever = gaussians.means - force.new_tensor(camera.centre)
        torque = lever.cross(force, 1) + (w * by_xyz - by_w * xyz + xyz.cross(by_xyz, 1)) / 2
        return -torch.cat([torque.sum(0), self._distance * force.sum(0)]).cpu()
