"""Makes `ns-render --check-occlusions` work on our runs.

For each camera of the path and each training camera in turn, nerfstudio asks the model for the depth along one ray.
That ray points away from the training camera, and tells neither its distance nor the time. So the answers are worked
out here from the cameras themselves, and the model hands them out in the same order.
"""

import math
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from splatcore.errors import InputError
from splatcore.render.gaussians import Gaussians

REACH = 3  # standard deviations
HIDDEN = 0.5  # A camera is hidden if less than this share of its light gets through.


def hidden(
    gaussians: Gaussians, eye: Float[Tensor, "3"], targets: Float[Tensor, "targets 3"], near: float
) -> Bool[Tensor, "targets"]:
    """Say which targets the Gaussians hide from the eye. Those within `near` of either end do not count."""
    offsets, found = gaussians.means - eye, torch.zeros(len(targets), dtype=torch.bool)
    # A Gaussian can touch a line only if it lies at least this far along it, squared.
    least = offsets.square().sum(1) - (REACH * gaussians.log_scales.amax(1).exp()).square()
    for index, line in enumerate(targets - eye):
        if (length := float(line.norm())) <= 2 * near:
            continue
        direction = line / length
        close = ((offsets @ direction).square() >= least).nonzero()[:, 0]
        axes = gaussians[close].axes().double()
        whiten = axes / axes.square().sum(2, keepdim=True)
        centre, step = (whiten @ offsets[close, :, None].double())[..., 0], whiten @ direction.double()
        peak = (centre * step).sum(1) / step.square().sum(1)
        alpha = gaussians[close].opacities * (-0.5 * (centre - peak[:, None] * step).square().sum(1)).exp()
        found[index] = (1 - alpha[(near < peak) & (peak < length - near)]).prod() < HIDDEN
    return found


def _depths(pipeline: Any, path: Any) -> Iterator[float]:
    """nerfstudio passes over a training camera if the depth is less than its distance."""
    model, views = pipeline.model, pipeline.datamanager.record.views("train")
    for index in range(path.size):
        camera = path[index : index + 1]
        centres = np.array([model.camera_of(camera).centre, *(view.camera.centre for view in views)])
        with torch.no_grad():
            gaussians = model.gaussians(camera)
            places = gaussians.rows.new_tensor(centres)
            blocked = hidden(gaussians, places[0], places[1:], model.near_plane())
        yield from (0.0 if each else math.inf for each in blocked.tolist())


def checking(render_path: Callable[..., None]) -> Callable[..., None]:
    """Wrap nerfstudio's `_render_trajectory_video`. With any other method's model it is as it was."""

    @wraps(render_path)
    def wrapped(pipeline: Any, cameras: Any, *arguments: Any, **options: Any) -> None:
        if options.get("check_occlusions") and hasattr(pipeline.model, "sight_depths"):
            pipeline.model.sight_depths = _depths(pipeline, cameras)
        render_path(pipeline, cameras, *arguments, **options)

    return wrapped


def refuse_idle(command: Any, dataset: bool) -> None:
    """Refuse the two options where nerfstudio would ignore them."""
    if dataset and (command.render_nearest_camera or command.check_occlusions):
        raise InputError("ns-render dataset has no use for --render-nearest-camera or --check-occlusions.")
    if command.check_occlusions and not command.render_nearest_camera:
        raise InputError("--check-occlusions does nothing without --render-nearest-camera True.")
