"""The least time that some work could take here: its pairs at the blend's rate, its bytes at memory's, and so on."""

from collections import Counter
from functools import partial

import torch
from torch.nn.functional import affine_grid, grid_sample

from benchmarks.scenes import pinhole, random_scene
from benchmarks.timing import NEAR, milliseconds
from splatcore.kernels.cpu.backend import BACKEND
from splatcore.kernels.cpu.binning import bin_splats
from splatcore.render.gaussians import LOG_SCALES, LOGIT, Gaussians
from splatcore.render.projection import project


def rates() -> dict[str, float]:
    """Seconds for one of each thing that `clocked` counts. Splats are wide and faint, so blending is all."""
    camera = pinhole(512, 512)
    rows = random_scene(4_000, 0, camera)
    rows[:, LOG_SCALES] += 1.5
    rows[:, LOGIT] = -3
    splats = project(Gaussians(rows), camera, NEAR)
    blend = partial(BACKEND.blend, splats.footprints, splats.tiles, camera.lens, (0, 0, 0), None, 0)
    (rgb, geometry), state = blend()
    spans, kept = bin_splats(splats.footprints.numpy(), splats.tiles.numpy(), camera.lens, None)[0], state[0][0]
    source, copy, matrix = torch.ones(2**24), torch.ones(2**24), torch.ones(1024, 1024)
    picture = torch.ones(8, 4, 256, 256)
    grid = affine_grid(torch.eye(2, 3).expand(8, 2, 3), [*picture.shape], False)
    backward = partial(BACKEND.blend_gradients, state, splats.footprints, (rgb, geometry), (rgb, geometry[:0]))
    trials = {
        "forward": (blend, (spans[:, 1] - spans[:, 0]).sum()),
        "backward": (backward, (kept[:, 1] - kept[:, 0]).sum()),
        "bytes": (partial(copy.copy_, source), 2 * source.nbytes),
        "samples": (partial(grid_sample, picture, grid, "bilinear", "border", False), picture.numel()),
        "products": (partial(torch.mm, matrix, matrix), len(matrix) ** 3),
    }
    return {name: milliseconds(work, 5) / 1e3 / float(count) for name, (work, count) in trials.items()} | {"codec": 1}


def floor(work: Counter[str], rate: dict[str, float]) -> float:
    return sum(work[name] * seconds for name, seconds in rate.items())
