"""The baseline: stock splatfacto on gsplat, for one pinhole camera or the six cube faces of a panorama."""

import math
from unittest import mock

import torch
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.data.scene_box import SceneBox
from nerfstudio.models.splatfacto import SplatfactoModelConfig
from scipy.spatial.transform import Rotation
from timing import RATE

from splatcore.cameras.lens import Lens
from splatcore.render.gaussians import Gaussians

# Between refinements, with every SH degree in use and at full resolution.
STEP = 7_001
FACES = [(0, 0, 0), (0, 90, 0), (0, 180, 0), (0, 270, 0), (90, 0, 0), (270, 0, 0)]  # degrees about x, y, z


def cameras(lens: Lens) -> list[Cameras]:
    """Cube faces have a quarter of the panorama's width, so three quarters of its pixels in all."""
    turns, side = FACES if lens.panoramic else FACES[:1], lens.width // 4
    view = (
        (side / 2,) * 4 + (side, side)
        if lens.panoramic
        else (lens.fx, lens.fy, lens.cx, lens.cy, lens.width, lens.height)
    )
    poses = torch.zeros(len(turns), 1, 3, 4)
    to_opengl = Rotation.from_rotvec([math.pi, 0, 0])
    poses[:, 0, :, :3] = torch.tensor((Rotation.from_euler("xyz", turns, degrees=True) * to_opengl).as_matrix())
    return [Cameras(pose, *view) for pose in poses]


class Splatfacto:
    def __init__(self, gaussians: Gaussians, lens: Lens) -> None:
        device = gaussians.rows.device
        with mock.patch("torchmetrics.image.lpip.LearnedPerceptualImagePatchSimilarity"):  # It would download weights.
            model = SplatfactoModelConfig(num_random=10).setup(scene_box=SceneBox(torch.eye(2, 3)), num_train_data=1)
        values = {"means": gaussians.means, "scales": gaussians.log_scales, "quats": gaussians.quats}
        values |= {
            "opacities": gaussians.logits[:, None],
            "features_dc": gaussians.sh[:, 0],
            "features_rest": gaussians.sh[:, 1:],
        }
        for name, value in values.items():
            model.gauss_params[name] = torch.nn.Parameter(value.clone(memory_format=torch.contiguous_format))
        self.model = model.to(device)
        model.step = STEP
        model.optimizers = {
            name: torch.optim.Adam([value], RATE, eps=1e-15) for name, value in model.gauss_params.items()
        }
        self.cameras = [camera.to(device) for camera in cameras(lens)]
        size = (int(self.cameras[0].height), int(self.cameras[0].width), 3)
        self.batch = {"image": torch.randint(256, size, dtype=torch.uint8, device=device)}

    def step(self) -> None:
        """What nerfstudio's trainer calls for a step, with one optimizer step for all the faces."""
        model = self.model.train()
        for optimizer in model.optimizers.values():
            optimizer.zero_grad()
        for camera in self.cameras:
            outputs = model(camera)
            sum(
                model.get_loss_dict(outputs, self.batch, model.get_metrics_dict(outputs, self.batch)).values()
            ).backward()
            model.step_post_backward(STEP)
        for optimizer in model.optimizers.values():
            optimizer.step()

    def render(self) -> None:
        for camera in self.cameras:
            self.model.eval().get_outputs_for_camera(camera)
