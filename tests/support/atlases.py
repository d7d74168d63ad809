"""Made-up packings and sequences of texels."""

import numpy as np
import torch

from packuv_ns.core.fit.scene.uv_gaussians import UVGaussians
from packuv_ns.core.format.header import VERSION
from packuv_ns.core.format.texels import Texels
from packuv_ns.core.format.writer import SceneWriter
from packuv_ns.core.uv.atlas import Packing
from packuv_ns.core.uv.grid import UVGrid
from packuv_ns.core.uv.low_precision import Quantizer
from tests.support.scenes import PINHOLE, posed, random_rows

CAMERAS = [posed(PINHOLE, seed) for seed in range(3)]


def packing_for(sh_degree, room=600, layers=8):
    seeds = random_rows(300, 0, sh_degree)
    quantizer = Quantizer.around(CAMERAS, seeds[:, :3], 2.0, sh_degree)
    grid = UVGrid.fitted(quantizer.encode(seeds), room)
    return Packing(quantizer, UVGrid(grid.u_edges, grid.v_edges, layers))


def slotted(packing, rows):
    cloud = UVGaussians(packing, UVGaussians.rows(packing, rows))
    cloud.prune()
    cloud.assign_slots()
    cloud.table = cloud.table.select(cloud.table["slot"].argsort())
    return cloud


def texels_of(cloud):
    return cloud.packing.pack(cloud.table["codes"], cloud.table["slot"])


def wandering(packing, frames, count, churn, seed=0):
    """Atlases in which a `churn` share of the slots is nudged, emptied or filled anew in each frame."""
    random, pyramid = np.random.default_rng(seed), packing.grid.pyramid
    usable = np.zeros((pyramid.rows, pyramid.atlas_width), bool)
    for layer in pyramid.layers:
        usable[layer.y : layer.y + layer.height, layer.x : layer.x + layer.width] = True
    shape, fullness = (6 + len(packing.quantizer.low), *usable.shape), count / usable.sum()
    atlas, renewed, found = np.zeros(shape, np.uint8), usable, []
    for _ in range(frames):
        nudged = (random.random(usable.shape) < churn) & (atlas[13] > 0)
        atlas[3:, nudged] += random.integers(0, 3, (shape[0] - 3, nudged.sum()), np.uint8) * np.uint8(2)
        filled = random.random(renewed.sum()) < fullness
        atlas[:, renewed] = random.integers(0, 256, (shape[0], renewed.sum()), np.uint8) * filled
        atlas *= atlas[13] > 0
        found.append(atlas.copy())
        renewed = usable & (random.random(usable.shape) < churn / 4)
    return found


def travelling(packing, frames, count, seed=0):
    """Texels of Gaussians that drift by whole steps, change slots, end and begin, each with its true source."""
    torch.manual_seed(seed)
    degree = packing.header(1, 1, 0, 1).sh_degree
    cloud, found = slotted(packing, random_rows(count, seed, degree)), []
    for frame in range(frames):
        cloud.begin_frame()
        cloud.round_changes(1)
        cloud.table = cloud.table.select(torch.rand(len(cloud)) > 0.1)
        cloud.table.values[::2, 3:] += 0.1 * torch.randn_like(cloud.table.values[::2, 3:])
        cloud.move(0.1 * torch.randn(len(cloud), 3) * (torch.rand(len(cloud), 1) < 0.6))
        cloud.add(random_rows(count, seed + frame + 1, degree)[len(cloud) :])
        cloud.prune()
        cloud.assign_slots(reassign=True)
        cloud.end_changes()
        found.append(packing.pack(cloud.table["codes"], cloud.table["slot"], cloud.table["source"] - 1))
    return found


def write(path, packing, frames, codec="ffv1", fps=30.0, version=VERSION, sound=None):
    """Atlases or texels."""
    frames = [frame if isinstance(frame, Texels) else Texels.of(frame) for frame in frames]
    header = packing.header(max(map(len, frames)), fps, 0, 0.1)
    header.version = version
    with SceneWriter(path, header, codec, sound) as writer:
        for frame in frames:
            writer.append(frame)
    return path
