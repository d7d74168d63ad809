"""Everything to run on a machine with an NVIDIA GPU. It needs no network, and each part stops within 8 minutes.

python benchmarks/gpu.py [tests] [gsplat] [table] [fits]

With no part named, all four run in that order. A part that fails does not stop the others.
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from captures import timed
from scenes import noise, panorama, pinhole, random_scene
from timing import NEAR, milliseconds, our_step, stages
from torch.utils.cpp_extension import _get_build_directory

from splatcore.cameras.camera import Camera
from splatcore.errors import plain_errors
from splatcore.kernels.choice import Choice, choose
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import project
from splatcore.render.rasterizer import rasterize
from splatcore.train.table import RowTable

CHECKOUT = Path(__file__).parents[1]
PART_SECONDS = 470
COUNTS, SH_DEGREE, REPEATS = (100_000, 1_000_000, 3_000_000), 3, 10
PARITY = 0.2  # dB


def pytest(*names: str, markers: str = "(triton or gpu) and not gsplat") -> bool:
    files = [f"tests/{name}" for name in names]
    return not subprocess.call([sys.executable, "-m", "pytest", "-q", "-m", markers, *files], cwd=CHECKOUT)


def gsplat_is_built() -> bool:
    """Without importing its backend, which would start the build."""
    library = Path(_get_build_directory("gsplat_cuda", verbose=False), "gsplat_cuda.so")
    return library.exists() or importlib.util.find_spec("gsplat.csrc") is not None


def tests() -> bool:
    return pytest("splatcore/kernels", "splatcore/render", "splatcore/train", "packuv_ns/core/fit")


def gsplat() -> bool:
    """Build gsplat's CUDA code, then test our backend on it."""
    os.environ.setdefault("MAX_JOBS", str(os.cpu_count()))
    choose("gsplat", panoramic=False)
    return pytest("splatcore/kernels/test_gsplat_backend.py", markers="gpu")


def measured(name: str, step: Callable[[], object], draw: Callable[[], object]) -> float:
    torch.cuda.reset_peak_memory_stats()
    time = milliseconds(step, REPEATS)
    memory = torch.cuda.max_memory_allocated() / 2**30
    fps = 1e3 / milliseconds(draw, REPEATS)
    print(f"  {name:22} step {time:8.2f} ms   render {fps:7.0f} FPS   peak {memory:5.2f} GiB")
    return time


def ours(choice: Choice, rows: torch.Tensor, camera: Camera) -> float:
    device = choice.ready_device()
    table = RowTable.of(rows.to(device))
    shown = Gaussians(table.values)
    step = partial(our_step, table, noise(camera, device), rasterizer=choice.name)
    time = measured(choice.name, step, lambda: rasterize(project(shown, camera, NEAR, choice.name), camera.lens))
    print(f"  {'':22} {stages(step, REPEATS)}")
    return time


def baselines(rows: torch.Tensor, camera: Camera, our_time: float) -> None:
    from splatfacto import Splatfacto

    if not camera.lens.panoramic:
        ours(Choice("gsplat"), rows, camera)
    stock = Splatfacto(Gaussians(rows.cuda()), camera.lens)
    time = measured("splatfacto, six faces" if camera.lens.panoramic else "splatfacto", stock.step, stock.render)
    print(f"  triton's step is {time / our_time:.1f}× as fast")


def table() -> bool:
    """All our figures come first, so that nothing in gsplat can keep them from printing."""
    print(f"{choose('triton', True).describe()} PyTorch {torch.__version__}, SH degree {SH_DEGREE}.")
    cases = [(count, camera) for camera in (pinhole(1352, 1014), panorama(2048, 1024)) for count in COUNTS]

    def scene(count: int, camera: Camera) -> torch.Tensor:
        print(f"{count:,} Gaussians, {camera.lens.width}×{camera.lens.height} {camera.lens.model}")
        torch.manual_seed(0)
        return random_scene(count, SH_DEGREE, camera)

    times = [ours(Choice("triton"), scene(count, camera), camera) for count, camera in cases]
    if not gsplat_is_built():
        print("No baselines: the gsplat part has not built gsplat.")
        return True
    for (count, camera), time in zip(cases, times, strict=True):
        baselines(scene(count, camera), camera, time)
    return True


def fits(rasterizers: tuple[str, str] = ("numba", "triton")) -> bool:
    """Fit both samples through ns-train on the CPU and on the GPU, and compare their held-out PSNR."""
    from dataparsers.samples import write_rig, write_room

    gaps, folder = [], Path(tempfile.mkdtemp(prefix="fits-"))
    for method, write in (("packuv", write_rig), ("padgs", write_room)):
        write(folder / method)
        scores = []
        for name in rasterizers:
            run, log = folder / "runs" / method / method / name, folder / f"{method}-{name}.log"
            place = ["--data", folder / method, "--output-dir", folder / "runs", "--timestamp", name]
            options = ["--effort", "draft", "--vis", "tensorboard", "--pipeline.model.rasterizer", name]
            cost = timed("train", method, *place, *options, log=log)
            timed("eval", "--load-config", run / "config.yml", "--output-path", run / "scores.json", log=log)
            scores.append(json.loads((run / "scores.json").read_text())["results"]["psnr"])
            print(f"{method} on {name}: {scores[-1]:.2f} dB; {cost}")
        gaps.append(scores[0] - scores[1])
    return max(gaps) <= PARITY


PARTS = {part.__name__: part for part in (tests, gsplat, table, fits)}


@plain_errors()
def main(names: list[str]) -> None:
    if names[:1] == ["--inside"]:
        sys.exit(not PARTS[names[1]]())
    if set(names) - set(PARTS):
        sys.exit(__doc__)
    choose("triton", panoramic=True)
    limit = ["timeout", "--kill-after=5", str(PART_SECONDS), sys.executable, "-u", __file__, "--inside"]
    if failed := [name for name in names or PARTS if subprocess.call([*limit, name])]:
        sys.exit(f"Failed or ran out of time: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
