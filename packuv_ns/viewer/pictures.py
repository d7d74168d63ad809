"""The atlas as a picture, and Gaussians coloured by their label or their layer."""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np
import torch
from jaxtyping import Float, Int

from packuv_ns.core.pyramid import Pyramid
from packuv_ns.core.video.texels import OPACITY, WIDE
from packuv_ns.viewer.reel import Moment
from splatcore.gaussians import BASE_COLOUR, Gaussians
from splatcore.metrics import Image
from splatcore.sh import SH_0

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
LAYER_COLOURS = np.array(sorted(product((0.15, 0.55, 1.0), repeat=3), key=lambda rgb: -np.ptp(rgb))[:12])


def layers_of(pyramid: Pyramid, slots: Int[np.ndarray, "n"]) -> Int[np.ndarray, "n"]:
    numbers = np.zeros((pyramid.rows, pyramid.atlas_width), np.uint8)
    for number, layer in enumerate(pyramid.layers):
        numbers[layer.y : layer.y + layer.height, layer.x : layer.x + layer.width] = number
    return numbers.ravel()[slots]


def fullness(moment: Moment) -> Float[np.ndarray, "layers"]:
    pyramid = moment.packing.grid.pyramid
    counts = np.bincount(layers_of(pyramid, moment.texels.slots), minlength=pyramid.depth)
    return counts / [layer.width * layer.height for layer in pyramid.layers]


def atlas_picture(moment: Moment, attribute: str, only: int | None, outlines: bool) -> Image:
    """The whole atlas, or `only` one layer. An empty slot is black."""
    pyramid, columns = moment.packing.grid.pyramid, ATTRIBUTES[attribute]
    picture: np.ndarray = np.zeros((pyramid.slot_count, 3), np.uint8)
    picture[moment.texels.slots] = moment.texels.codes[:, columns] >> 8 * (columns[0] < WIDE)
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


def _by_label(moment: Moment) -> Gaussians:
    grey = (0.5 + SH_0 * moment.gaussians.rows[:, BASE_COLOUR]).mean(1, keepdim=True)
    dynamic = torch.from_numpy(moment.dynamic()).to(grey.device)[:, None]
    return moment.gaussians.painted(torch.where(dynamic, grey.new_tensor(DYNAMIC), 0.7 * grey))


def _by_layer(moment: Moment) -> Gaussians:
    colours = LAYER_COLOURS[layers_of(moment.packing.grid.pyramid, moment.texels.slots)]
    return moment.gaussians.painted(moment.gaussians.rows.new_tensor(colours))


TINTS: dict[str, Callable[[Moment], Gaussians]] = {"dynamic": _by_label, "uv layer": _by_layer}
