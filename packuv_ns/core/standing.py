"""Which way is up in a scene file, and where its middle is."""

import math

import numpy as np

from packuv_ns.core.format.header import Header
from packuv_ns.core.scene_file import SceneFile
from packuv_ns.core.uv.importing import NEAR
from splatcore.io.export_world import UNMOVED, Upright


def upright_of(scene: SceneFile) -> Upright:
    """Return the one frame in which every frame of a file is exported, whichever of them are chosen."""
    header, ranges = scene.header, scene.header.quantizer
    if header.upright_axes is None and _was_imported(header):
        return UNMOVED  # Nothing is known of it but that its files were in a PLY's axes.
    centre = header.centre
    if centre is None:
        means = scene.first_stored().means
        centre = means.median(0).values.tolist() if len(means) else ranges.origin
    return Upright(np.array(header.upright_axes or ranges.axes), np.array(centre))


def keep_upright(header: Header, upright: Upright) -> None:
    """Make a new file's exports stand as another's, though its first frame or its ranges differ."""
    header.upright_axes, header.centre = upright.axes.tolist(), upright.centre.tolist()


def _was_imported(header: Header) -> bool:
    """Tell a header that says nothing of up by what only importing gives: the world's own axes, and that near plane."""
    ranges = header.quantizer
    return np.array_equal(ranges.axes, np.eye(3)) and math.isclose(header.near, NEAR * ranges.core)
