"""Optical flow between two pictures of one size: where each pixel of the first went, in pixels."""

from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any

import cv2
import numpy as np
import torch
from jaxtyping import Float

from packuv_ns.core.plan import VideoPlan
from splatcore.cameras.photo import Image
from splatcore.errors import InputError

Flow = Float[np.ndarray, "height width 2"]
Estimator = Callable[[Image, Image], Flow]


def dis_flow(before: Image, after: Image) -> Flow:
    """Estimate flow by dense inverse search, with OpenCV."""
    first, second = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (before, after))
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    # A third of the preset's time. Smoothing would gain nothing, since neighbouring Gaussians pool their flow.
    dis.setPatchStride(4)
    dis.setGradientDescentIterations(12)
    dis.setVariationalRefinementIterations(0)
    return np.asarray(dis.calc(first, second, None))  # type: ignore[call-overload]


def estimator(plan: VideoPlan, device: torch.device) -> Estimator:
    """Return the flow that the plan asks for."""
    if plan.flow == "dis":
        return dis_flow
    from packuv_ns.core.motion.raft import load_raft, raft_flow

    return partial(raft_flow, load_raft(plan.raft_weights).to(device))


def checked(function: Callable[[Image, Image], Any]) -> Estimator:
    """Wrap a program's own flow: call it from one thread at a time, and refuse a result that is not a flow."""
    lock = Lock()

    def flow(before: Image, after: Image) -> Flow:
        with lock:
            found = torch.as_tensor(function(before.copy(), after.copy())).detach().float().cpu().contiguous().numpy()
        if found.shape != (*before.shape[:2], 2) or not np.isfinite(found).all():
            raise InputError(
                f"flow= must give finite numbers of shape {(*before.shape[:2], 2)}; it gave {found.shape}."
            )
        return found

    return flow
