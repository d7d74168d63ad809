"""Time one training step on the CPU, stage by stage, beside plain PyTorch where it has the same stage.

python benchmarks/step.py [--ply SCENE.ply]
"""

import resource
from functools import partial
from pathlib import Path

import torch
import tyro
from gsplat.cuda import _torch_impl as gsplat
from pytorch_msssim import ssim
from scenes import noise, panorama, pinhole, random_scene, trained_scene
from timing import Timer, our_step, stages

from splatcore.render.gaussians import Gaussians
from splatcore.train.table import RowTable
from splatcore.train.targets import Target


def pytorch_step(optimizer: torch.optim.Adam, target: Target, timed: Timer) -> None:
    """gsplat's PyTorch projection and SH, splatfacto's loss and fused Adam. gsplat cannot blend on a CPU."""
    lens, gaussians = target.camera.lens, Gaussians(optimizer.param_groups[0]["params"][0])
    intrinsics = torch.tensor([[[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]])
    with timed("project"):
        shape, _ = gsplat._quat_scale_to_covar_preci(gaussians.quats, gaussians.log_scales.exp(), compute_preci=False)
        view = (torch.eye(4)[None], intrinsics, lens.width, lens.height)
        _, centres, _, conics, _ = gsplat._fully_fused_projection(gaussians.means, shape, *view)
        colours = gsplat._spherical_harmonics(int(gaussians.sh.shape[1] ** 0.5) - 1, gaussians.means, gaussians.sh)
        (centres.sum() + conics.sum() + colours.sum()).backward()
    rgb = torch.rand(1, 3, lens.height, lens.width, requires_grad=True)
    with timed("loss"):
        truth = target.rgb()[None]
        (0.8 * (rgb - truth).abs().mean() - 0.2 * ssim(rgb, truth, data_range=1)).backward()
    with timed("adam"):
        optimizer.step()


def main(ply: Path | None = None) -> None:
    """Print median milliseconds.

    Args:
        ply: A trained scene to time as well.
    """
    torch.manual_seed(0)
    small, large, sphere = pinhole(640, 360), pinhole(1352, 1014), panorama(1024, 512)
    sizes = [(100_000, 0, small), (100_000, 3, small), (300_000, 0, large), (1_000_000, 0, large), (300_000, 0, sphere)]
    cases = [(f"SH {degree}", random_scene(count, degree, camera), camera) for count, degree, camera in sizes]
    for name, rows, camera in cases + ([(ply.name, trained_scene(ply), small)] if ply else []):
        print(f"{len(rows):,} Gaussians, {name}, {camera.lens.width}×{camera.lens.height} {camera.lens.model}")
        target = noise(camera, rows.device)
        print("  ours   ", stages(partial(our_step, RowTable.of(rows), target), 15))
        if not camera.lens.panoramic:
            optimizer = torch.optim.Adam([rows.requires_grad_()], 1e-6, fused=True)
            print("  PyTorch", stages(partial(pytorch_step, optimizer, target), 3))
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


if __name__ == "__main__":
    tyro.cli(main)
