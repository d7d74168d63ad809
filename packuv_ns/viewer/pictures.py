"""The atlas as a picture, and Gaussians coloured by their label or their layer, or with their trails."""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np
import torch
from jaxtyping import Float, Int

from packuv_ns.core.format.texels import OPACITY, WIDE
from packuv_ns.core.uv.low_precision import CORE
from packuv_ns.core.uv.pyramid import Pyramid
from packuv_ns.viewer.frame_source import ShownFrame
from splatcore.cameras.photo import Image
from splatcore.render.gaussians import Gaussians

ATTRIBUTES = {
    "colour": [OPACITY + 1, OPACITY + 2, OPACITY + 3],
    "opacity": [OPACITY] * 3,
    "radius": [2] * 3,
    "scale": [3, 4, 5],
    "rotation": [7, 8, 9],
}
"""The columns of a texel that are shown as red, green and blue."""
MIN_WIDTH = 960  # pixels; a smaller atlas is enlarged, so that outlines hide little of it
DYNAMIC = (1.0, 0.25, 0.1)
TRAIL_COLOURS = ((0.1, 0.3, 1.0), (1.0, 0.9, 0.1))
TRAIL_WIDTH, DOTS = 6e-4, 16  # scene distances; for each frame
LAYER_COLOURS = np.array(sorted(product((0.15, 0.55, 1.0), repeat=3), key=lambda rgb: -np.ptp(rgb))[:12])


def layers_of(pyramid: Pyramid, slots: Int[np.ndarray, "n"]) -> Int[np.ndarray, "n"]:
    numbers = np.zeros((pyramid.rows, pyramid.atlas_width), np.uint8)
    for number, layer in enumerate(pyramid.layers):
        numbers[layer.y : layer.y + layer.height, layer.x : layer.x + layer.width] = number
    return numbers.ravel()[slots]


def fullness(shown: ShownFrame) -> Float[np.ndarray, "layers"]:
    pyramid = shown.packing.grid.pyramid
    counts = np.bincount(layers_of(pyramid, shown.texels.slots), minlength=pyramid.depth)
    return counts / [layer.width * layer.height for layer in pyramid.layers]


def atlas_picture(shown: ShownFrame, attribute: str, only: int | None, outlines: bool) -> Image:
    """The whole atlas, or `only` one layer. An empty slot is black."""
    pyramid, columns = shown.packing.grid.pyramid, ATTRIBUTES[attribute]
    picture: np.ndarray = np.zeros((pyramid.slot_count, 3), np.uint8)
    picture[shown.texels.slots] = shown.texels.codes[:, columns] >> 8 * (columns[0] < WIDE)
    picture = picture.reshape(pyramid.rows, -1, 3)
    if only is not None:
        layer = pyramid.layers[only]
        return picture[layer.y : layer.y + layer.height, layer.x : layer.x + layer.width]
    zoom = -(-MIN_WIDTH // pyramid.atlas_width)
    picture = picture.repeat(zoom, 0).repeat(zoom, 1)
    for layer, colour in zip(pyramid.layers if outlines else (), LAYER_COLOURS, strict=False):
        box = [zoom * side for side in (layer.x, layer.y, layer.width, layer.height)]
        cv2.rectangle(picture, np.add(box, [1, 1, -2, -2]).tolist(), (255 * colour).tolist(), 2)
    return picture


def _by_label(shown: ShownFrame) -> Gaussians:
    grey = shown.gaussians.colours.mean(1, keepdim=True)
    dynamic = torch.from_numpy(shown.dynamic()).to(grey.device)[:, None]
    return shown.gaussians.painted(torch.where(dynamic, grey.new_tensor(DYNAMIC), 0.7 * grey))


def _by_layer(shown: ShownFrame) -> Gaussians:
    colours = LAYER_COLOURS[layers_of(shown.packing.grid.pyramid, shown.texels.slots)]
    return shown.gaussians.painted(shown.gaussians.rows.new_tensor(colours))


def _with_trails(shown: ShownFrame) -> Gaussians:
    """Dim the scene, and add a line of dots along each moving point's last frames, from blue to yellow."""
    gaussians, tracks = shown.gaussians, shown.trails()
    dimmed = gaussians.painted(0.6 * gaussians.colours)
    if tracks is None or len(tracks.positions) < 2:
        return dimmed
    paths, radius = torch.from_numpy(tracks.positions), TRAIL_WIDTH * shown.packing.quantizer.core / CORE
    paths = paths[:, torch.from_numpy(tracks.visible[-1]) & ((paths[-1] - paths[0]).norm(dim=1) > 4 * radius)]
    times = torch.linspace(0, len(paths) - 1, DOTS * len(paths))
    frames = times.long().clamp(max=len(paths) - 2)
    dots = paths[frames].lerp(paths[frames + 1], (times - frames)[:, None, None])
    oldest, newest = torch.tensor(TRAIL_COLOURS)
    colours = oldest.lerp(newest, (times / times[-1])[:, None, None]).expand_as(dots)
    dots, colours = dots.flatten(0, 1), colours.flatten(0, 1)
    trails = Gaussians.spheres(dots, torch.full((len(dots),), radius), colours, 0.9, 0)
    return Gaussians(torch.cat([dimmed.rows, trails.rows.to(dimmed.rows.device)]))


TINTS: dict[str, Callable[[ShownFrame], Gaussians]] = {
    "dynamic": _by_label,
    "uv layer": _by_layer,
    "trails": _with_trails,
}
