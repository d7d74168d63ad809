"""Stage 3: carry the dynamic Gaussians to where, and how bright, the new photos show them, before any step.

The nodes' shifts would also drag along a lamp that a performer passes. So a Gaussian stays if that clearly finds its
neighbours' pixels again better than following does.
"""

from collections.abc import Sequence

import torch

from packuv_ns.core.fit.scene.scene import VideoScene
from packuv_ns.core.fit.stages.freezing import ObservedFlow
from packuv_ns.core.fit.stages.hidden_colours import pull_hidden_colours
from packuv_ns.core.fit.stages.relighting import relight
from packuv_ns.core.motion.nodes import Nodes
from packuv_ns.core.motion.pooling import neighbourhood
from packuv_ns.core.motion.scene_flow import lift_flow
from packuv_ns.core.motion.search import Samples, colours_under, mismatch, search_shifts
from splatcore.train.targets import Target

FLOW_CAMERAS = 16  # at most, since flow is only a first guess
STAYING = 0.5  # of the mismatch of following is the most that staying may have


def advect(
    scene: VideoScene,
    observed: ObservedFlow,
    before: Sequence[Target],
    photos: Sequence[Target],
    frame: int,
    relit: bool,
) -> None:
    """Move each dynamic Gaussian and, if the light has changed, scale its colour. `before` are the last photos."""
    pairs = [(before[index], photos[index]) for index in observed.cameras]
    if pairs and len(scene.dynamic):
        means, generator = scene.dynamic.gaussians().means.contiguous(), torch.Generator().manual_seed(frame)
        nodes = Nodes.among(means)
        some = slice(None, None, -(-len(pairs) // FLOW_CAMERAS))
        shifts = lift_flow(
            means, [now.camera for _, now in pairs[some]], observed.flow[some], observed.weight[some], nodes
        )
        if not relit:
            guesses = torch.stack([shifts, nodes.mean(scene.dynamic.table["velocity"]), torch.zeros_like(shifts)])
            samples = Samples(nodes, means, observed.coverage, pairs, generator)
            shifts = search_shifts(nodes, samples, guesses, scene.distance, generator)
        options = torch.stack([torch.zeros_like(means), nodes.carry(shifts)])
        costs = options.new_zeros(options.shape[:2])
        for then, now in zip(before, photos, strict=True):
            if not (then.absent or now.absent):
                costs += mismatch(means + options, colours_under(means, then), now)
        pool = neighbourhood(means)
        if scene.plan.nodes:
            pull_hidden_colours(scene.dynamic, pool)
        scene.dynamic.move(options[1] * (pool((costs[0] - STAYING * costs[1])[:, None]) > 0))
    if relit:
        relight(scene, photos)
