"""Time one training step, stage by stage, beside plain PyTorch where it has the same stage.

python benchmarks/step.py [--ply SCENE.ply]
"""

import resource
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
import tyro
from gsplat.cuda import _torch_impl as gsplat
from pytorch_msssim import ssim

from splatcore.camera import Camera, Lens
from splatcore.gaussians import LOG_SCALES, LOGIT, MEANS, Gaussians, row_width
from splatcore.loss import photometric_loss
from splatcore.projection import Splats, project
from splatcore.rasterizer import rasterize
from splatcore.table import RowTable

Timer = Callable[[str], object]
REPEATS = 15
SIGMA = 2.0  # pixels, the median size of a random splat


def pinhole(width: int, height: int) -> Camera:
    return Camera(
        Lens("pinhole", width, height, 0.8 * width, 0.8 * width, width / 2, height / 2), np.eye(3), np.zeros(3)
    )


def random_scene(count: int, sh_degree: int, camera: Camera) -> torch.Tensor:
    """Gaussians of random shape and opacity, every one of them in view."""
    lens, rows = camera.lens, torch.randn(count, row_width(sh_degree))
    depth = 2 + 4 * torch.rand(count)
    rows[:, MEANS] = camera.unproject(torch.rand(count, 2) * torch.tensor([lens.width, lens.height]), depth)
    rows[:, LOG_SCALES] = 0.6 * rows[:, LOG_SCALES] + (SIGMA * depth / lens.fy).log()[:, None]
    rows[:, LOGIT] *= 1.5
    return rows


def trained_scene(path: Path) -> torch.Tensor:
    """A splat file, moved in front of the camera so that it fills the view's height."""
    import gsply

    data = gsply.plyread(str(path))
    rows = torch.tensor(np.column_stack([data.means, data.scales, data.quats, data.opacities, data.sh0])).float()
    low, high = rows[:, MEANS].quantile(torch.tensor([0.01, 0.99]), dim=0)
    rows[:, MEANS] += torch.tensor([0, 0, 1.5 * (high - low).max()]) - (low + high) / 2
    return rows


def our_step(table: RowTable, camera: Camera, target: np.ndarray, timed: Timer) -> None:
    rows, weight = table.values.detach().requires_grad_(), np.ones(target.shape[:2], np.float32)
    with timed("project"):
        splats = project(Gaussians(rows), camera, 0.01)
    footprints = splats.footprints.detach().requires_grad_()
    with timed("bin + blend"):
        rgb = rasterize(Splats(footprints, splats.tiles), camera.lens).rgb
    with timed("loss"):
        (by_pixel,) = torch.autograd.grad(photometric_loss(rgb, target, weight, camera.lens.panoramic), rgb)
    with timed("blend backward"):
        (by_splat,) = torch.autograd.grad(rgb, footprints, by_pixel)
    with timed("project"):
        (gradient,) = torch.autograd.grad(splats.footprints, rows, by_splat)
    with timed("adam"):
        table.adam_step(gradient, torch.full((rows.shape[1],), 1e-6), splats.tiles[:, 3] > 0)


def pytorch_step(optimizer: torch.optim.Adam, camera: Camera, target: np.ndarray, timed: Timer) -> None:
    """gsplat's PyTorch projection and SH, splatfacto's loss and fused Adam. gsplat cannot blend on a CPU."""
    lens, gaussians = camera.lens, Gaussians(optimizer.param_groups[0]["params"][0])
    intrinsics = torch.tensor([[[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]])
    with timed("project"):
        shape, _ = gsplat._quat_scale_to_covar_preci(gaussians.quats, gaussians.log_scales.exp(), compute_preci=False)
        view = (torch.eye(4)[None], intrinsics, lens.width, lens.height)
        _, centres, _, conics, _ = gsplat._fully_fused_projection(gaussians.means, shape, *view)
        colours = gsplat._spherical_harmonics(int(gaussians.sh.shape[1] ** 0.5) - 1, gaussians.means, gaussians.sh)
        (centres.sum() + conics.sum() + colours.sum()).backward()
    rgb = torch.rand(1, 3, lens.height, lens.width, requires_grad=True)
    with timed("loss"):
        truth = torch.tensor(target).permute(2, 0, 1)[None] / 255
        (0.8 * (rgb - truth).abs().mean() - 0.2 * ssim(rgb, truth, data_range=1)).backward()
    with timed("adam"):
        optimizer.step()


def measure(name: str, step: Callable[..., None], state: object, camera: Camera, repeats: int) -> None:
    target = np.random.default_rng(0).integers(0, 256, (camera.lens.height, camera.lens.width, 3), np.uint8)
    seconds: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(repeats + 1))

    @contextmanager
    def timed(stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds[stage][repeat] += time.perf_counter() - start

    for repeat in range(repeats + 1):  # noqa: B007 - read by `timed`; the first is a warm-up
        step(state, camera, target, timed)
    stages = {**seconds, "total": sum(seconds.values())}
    print(f"  {name:8}", ", ".join(f"{stage} {1e3 * np.median(times[1:]):.1f}" for stage, times in stages.items()))


def main(ply: Path | None = None, baseline: bool = True) -> None:
    """Print median milliseconds.

    Args:
        ply: A trained scene to time as well.
        baseline: Whether to time plain PyTorch too.
    """
    torch.manual_seed(0)
    small, large = pinhole(640, 360), pinhole(1352, 1014)
    panorama = Camera(Lens.panorama(1024, 512), np.eye(3), np.zeros(3))
    sizes = [
        (100_000, 0, small),
        (100_000, 3, small),
        (300_000, 0, large),
        (1_000_000, 0, large),
        (300_000, 0, panorama),
    ]
    cases = [(f"SH {degree}", random_scene(count, degree, camera), camera) for count, degree, camera in sizes]
    for name, rows, camera in cases + ([(ply.name, trained_scene(ply), small)] if ply else []):
        print(f"{len(rows):,} Gaussians, {name}, {camera.lens.width}×{camera.lens.height} {camera.lens.model}")
        measure("ours", our_step, RowTable.of(rows), camera, REPEATS)
        if baseline and not camera.lens.panoramic:
            measure("PyTorch", pytorch_step, torch.optim.Adam([rows.requires_grad_()], 1e-6, fused=True), camera, 3)
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


if __name__ == "__main__":
    tyro.cli(main)
