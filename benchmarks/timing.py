"""Our training step, and clocks that wait for a GPU."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
import torch

from splatcore.kernels.backend import BackendName
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import Splats, project
from splatcore.render.rasterizer import SplatStats, rasterize
from splatcore.train.table import RowTable
from splatcore.train.targets import Target

Timer = Callable[[str], AbstractContextManager]
NEAR = 0.01
RATE = 1e-6  # So small that the scene stays the one that is being timed.


def our_step(
    table: RowTable, target: Target, timed: Timer = nullcontext, rasterizer: BackendName | None = None
) -> None:
    rows = table.values.detach().requires_grad_()
    with timed("project"):
        splats = project(Gaussians(rows), target.camera, NEAR)
    footprints = splats.footprints.detach().requires_grad_()
    with timed("bin + blend"):
        rgb = rasterize(Splats(footprints, splats.tiles, rasterizer), target.camera.lens).rgb
    with timed("loss"):
        (by_pixel,) = torch.autograd.grad(target.loss(rgb), rgb)
    with timed("blend backward"):
        (by_splat,) = torch.autograd.grad(rgb, footprints, by_pixel)
    with timed("project"):
        (gradient,) = torch.autograd.grad(splats.footprints, rows, by_splat)
    with timed("adam"):
        table.adam_step(gradient, torch.full((rows.shape[1],), RATE), SplatStats.of(by_splat).seen)


def clock() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    """The median of three unbroken runs, after a warm-up."""
    runs = []
    for count in (3, repeats, repeats, repeats):
        start = clock()
        for _ in range(count):
            work()
        runs.append(1e3 * (clock() - start) / count)
    return statistics.median(runs[1:])


def stages(step: Callable[[Timer], None], repeats: int) -> str:
    """Each stage's median milliseconds, after a warm-up."""
    seconds: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(repeats + 1))
    for repeat in range(repeats + 1):

        @contextmanager
        def timed(stage: str, repeat: int = repeat) -> Iterator[None]:
            start = clock()
            yield
            seconds[stage][repeat] += clock() - start

        step(timed)
    columns = {**seconds, "total": sum(seconds.values())}
    return ", ".join(f"{stage} {1e3 * np.median(times[1:]):.2f}" for stage, times in columns.items())
