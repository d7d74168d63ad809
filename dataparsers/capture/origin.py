"""Brings a world that lies far from its origin, as one on a map grid does, within reach of single precision."""

from dataclasses import replace

import numpy as np

from dataparsers.capture.capture import View
from splatcore.cameras.photo import Points

# In scene sizes. That far out, a step of float32 is a ten-thousandth of the scene: about a tenth of a pixel.
MAX_DISTANCE = 1e3
# Cameras whose spread is below this share of their distance from the origin stand at one point.
SAME_POINT = 1e-12
Origin = tuple[float, float, float]


def recentred(views: list[View], points: Points | None) -> tuple[list[View], Points | None, Origin, list[str]]:
    """Return the views and points about a new origin if they need one, where that lies, and notes."""
    # A rotation that was rounded in a file is not quite undone by its transpose, which matters this far out.
    centres = np.array([np.linalg.solve(view.camera.rotation, -view.camera.translation) for view in views])
    middle, notes = centres.mean(0), []
    distance, size = np.linalg.norm(middle), np.linalg.norm(centres - middle, axis=1).max()
    if points is not None:
        reach = np.median(np.linalg.norm(points.positions - middle, axis=1))
        spread = np.median(np.linalg.norm(points.positions - points.positions.mean(0), axis=1))
        if reach > MAX_DISTANCE * max(size, spread):
            points, notes = None, ["The points are left out, for they lie in other coordinates than the cameras."]
        else:
            size = max(size, reach)
    if not SAME_POINT * distance < size < distance / MAX_DISTANCE:
        return views, points, (0.0, 0.0, 0.0), notes
    x, y, z = origin = middle.round(-int(np.floor(np.log10(size)))).tolist()
    moved = [
        replace(view, camera=replace(view.camera, translation=-view.camera.rotation @ (centre - origin)))
        for view, centre in zip(views, centres, strict=True)
    ]
    notes.append(f"The world is shifted so that {x}, {y}, {z} is its origin. Exports record that.")
    return moved, points and replace(points, positions=points.positions - origin), (x, y, z), notes
