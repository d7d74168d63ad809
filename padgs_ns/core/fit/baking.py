"""Baking: ordinary Gaussians with spherical harmonics that look, in any viewer, as the decoder's do.

Each starts as the mean of its decodings, weighed by how much of it each training camera saw. They
are then fitted to the decoder's pictures from between the cameras, sorted as pinholes would be.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from padgs_ns.core.fit.cube_sorting import project_cube_sorted
from padgs_ns.core.fit.plain_learner import table_of
from padgs_ns.core.model.scaffold import Scaffold
from padgs_ns.core.plan import PanoramaRateScales
from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import size_within
from splatcore.cameras.spacing import separation, spread
from splatcore.kernels.backend import upload
from splatcore.render.gaussians import LOG_SCALES, LOGIT, MEANS, QUATS, Gaussians, row_width
from splatcore.render.picture import rounded
from splatcore.render.projection import project
from splatcore.render.rasterizer import gather, rasterize
from splatcore.train.rates import Rates
from splatcore.train.step import Step, differentiate
from splatcore.train.table import RowTable
from splatcore.train.targets import Target

SH_DEGREE = 3
AVERAGED_CAMERAS = 200  # cameras
MIN_COVERAGE = 0.05  # pixels, summed over them
MIN_SAMPLES = 2**15  # pixels a step; above that, one for each Gaussian
NEIGHBOURS = 3
STRAY = 0.15  # of the gap between two cameras: how far a viewpoint strays from the line between them
WIDEST = 0.1  # radians of σ
RATES = Rates((1e-4, 1e-5), scale=0.02, rotation=0.005, opacity=0.05, colour=0.01, final_share=0.1, view_share=0.5)


def averaged(scaffold: Scaffold, cameras: Sequence[Camera], near: float) -> RowTable:
    """Return each Gaussian's mean decoding over the cameras, weighted by its coverage in each, without those that none
    saw.
    """
    total, coverage = (torch.zeros((), device=scaffold.anchors.values.device) for _ in range(2))
    for camera in (cameras[index] for index in spread(cameras, AVERAGED_CAMERAS)):
        decoded = scaffold.decode(camera).gaussians
        area = camera.lens.area_weights().to(total.device).expand(3, -1, -1)
        weight = gather(project(decoded, camera, near), camera.lens, area).colour[:, :1]
        decoded.rows[:, QUATS] = torch.nn.functional.normalize(decoded.quats)
        decoded.rows[:, LOGIT] = decoded.opacities
        total, coverage = total + weight * decoded.rows, coverage + weight
    rows = (total / coverage)[coverage[:, 0] > MIN_COVERAGE]
    rows[:, LOGIT] = rows[:, LOGIT].logit(1e-6)
    return table_of(Gaussians(torch.nn.functional.pad(rows, (0, row_width(SH_DEGREE) - rows.shape[1]))))


def viewpoint(cameras: Sequence[Camera], random: np.random.Generator) -> Camera:
    """A training camera, moved some way toward a neighbour."""
    index = int(random.integers(len(cameras)))
    nearest = np.argsort(separation(cameras, index))[:NEIGHBOURS]
    camera, other = cameras[index], cameras[int(random.choice(nearest))]
    gap = other.centre - camera.centre
    centre = camera.centre + random.random() * gap + STRAY * np.linalg.norm(gap) * random.normal(size=3)
    return replace(camera, translation=-camera.rotation @ centre)


def _with_fewer_pixels(camera: Camera, pixels: int) -> Camera:
    """Return the camera with fewer pixels, but a low-pass filter of the same angle.

    Other viewpoints fill in between.
    """
    width, height = size_within((camera.lens.width, camera.lens.height), pixels)
    return replace(camera.resized(width, height), blur=camera.blur * (height / camera.lens.height) ** 2)


def _narrow(table: RowTable, camera: Camera) -> None:
    """Clamp every σ to WIDEST radians from the camera. Hidden Gaussians count too, since a pinhole would smear them."""
    distance = (table.values[:, MEANS] - upload(camera.centre, table.values)).norm(dim=1, keepdim=True)
    table.values[:, LOG_SCALES].clamp_(max=(WIDEST * distance + 1e-30).log())


def refine(
    table: RowTable,
    scaffold: Scaffold,
    cameras: Sequence[Camera],
    near: float,
    steps: range,
    seed: int,
    matted: bool = False,
) -> Iterator[Tensor]:
    """Fit the table's Gaussians, in place, to the decoder's pictures, and yield the loss of each step.

    If the photos were `matted`, the decoder's alpha is fitted too.
    """
    for step in steps:
        camera = _with_fewer_pixels(
            viewpoint(cameras, np.random.default_rng([seed, step])), max(len(table), MIN_SAMPLES)
        )
        _narrow(table, camera)
        sorted_alike = partial(project_cube_sorted, camera=camera, near=near, seed=[seed, step])
        shown = rasterize(sorted_alike(scaffold.gaussians(camera)), camera.lens)
        target = Target(
            camera, rounded(shown.rgb.permute(1, 2, 0)), None, alpha=rounded(shown.alpha) if matted else None
        )
        result = differentiate(Gaussians(table.values), sorted_alike, target, _photometric)
        rates = RATES.at(step / steps.stop, scaffold.decoder.distance, table.values.shape[1], PanoramaRateScales())
        table.adam_step(result.gradient, rates, result.stats.seen)
        yield result.loss


def _photometric(step: Step) -> Tensor:
    return step.target.loss(step.picture.rgb, alpha=None if step.target.alpha is None else step.picture.alpha)
