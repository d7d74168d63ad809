"""Point clouds that come with a capture."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from jaxtyping import Float

from dataparsers.formats.files import reading
from splatcore.photo import Points

GREY = 0.5


def finite_points(positions: Float[np.ndarray, "n 3"], colours: Float[np.ndarray, "n 3"]) -> Points | None:
    """The usable points, with colours from 0 to 1, or None if there are none."""
    finite = np.isfinite(positions).all(1) & np.isfinite(colours).all(1)
    return Points(positions[finite], colours[finite].clip(0, 1)) if finite.any() else None


def read_ply(path: Path) -> Points | None:
    from trimesh.exchange.ply import load_ply

    with reading(path), path.open("rb") as file:
        content = load_ply(file, skip_materials=True)
        positions = np.array(content.get("vertices", []), float).reshape(-1, 3)
        colours = content.get("vertex_colors")
        if colours is None:
            return finite_points(positions, np.full_like(positions, GREY))
        white = np.iinfo(colours.dtype).max if colours.dtype.kind == "u" else 1
        return finite_points(positions, colours[:, :3] / white)
