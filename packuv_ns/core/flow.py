"""Optical flow between two pictures of one size: where each pixel of the first went, in pixels."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import torch
from jaxtyping import Float

from packuv_ns.core.plan import Plan
from splatcore.metrics import Image

Flow = Float[np.ndarray, "height width 2"]
Estimator = Callable[[Image, Image], Flow]


def dis_flow(before: Image, after: Image) -> Flow:
    first, second = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (before, after))
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    # A third of the preset's time. Smoothing would gain nothing, since neighbouring Gaussians pool their flow.
    dis.setPatchStride(4)
    dis.setGradientDescentIterations(12)
    dis.setVariationalRefinementIterations(0)
    return np.asarray(dis.calc(first, second, None))  # type: ignore[call-overload]


def estimator(plan: Plan, device: torch.device) -> Estimator:
    if plan.flow == "dis":
        return dis_flow
    from packuv_ns.core.raft import load_raft, raft_flow

    return partial(raft_flow, load_raft(plan.raft_weights).to(device))
