"""Point clouds that come with a capture."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from dataparsers.files.limits import MAX_MODEL_BYTES, check_bytes
from dataparsers.files.paths import reading
from splatcore.cameras.photo import Points

GREY = 0.5


def finite_points(positions: Float[np.ndarray, "n 3"], colours: Float[np.ndarray, "n 3"]) -> Points | None:
    """The usable points, with colours from 0 to 1, or None if there are none."""
    finite = np.isfinite(positions).all(1) & np.isfinite(colours).all(1)
    return Points(positions[finite], colours[finite].clip(0, 1)) if finite.any() else None


def byte_coloured_points(pairs: Sequence[tuple[ArrayLike, ArrayLike]]) -> Points | None:
    """Make points from each one's position, and its colour from 0 to 255."""
    rows = np.array(pairs, float).reshape(-1, 2, 3)
    return finite_points(rows[:, 0], rows[:, 1] / 255)


def unit_colours(colours: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "n 3"]:
    """Return colours from 0 to 1, where a file's type does not say whether white is 1, 255 or 65,535."""
    brightest = np.nanmax(colours, initial=0)
    return colours / (1 if brightest < 2 else 255 if brightest < 256 else 65_535)


def first_ply(paths: Iterable[Path]) -> tuple[Points | None, Path | None]:
    """Return the points of the first file that exists, and that file."""
    return next(((read_ply(path), path) for path in paths if path.is_file()), (None, None))


def read_ply(path: Path) -> Points | None:
    from trimesh.exchange.ply import load_ply

    with reading(path), path.open("rb") as file:
        check_bytes(path, MAX_MODEL_BYTES)
        content = load_ply(file, skip_materials=True)
        positions = np.array(content.get("vertices", []), float).reshape(-1, 3)
        colours = content.get("vertex_colors")
        if colours is None:
            return finite_points(positions, np.full_like(positions, GREY))
        rgb = colours[:, :3].astype(float)
        return finite_points(positions, rgb / 255 if colours.dtype == np.uint8 else unit_colours(rgb))


def write_ply(path: Path, points: Points) -> None:
    import trimesh

    trimesh.PointCloud(points.positions, np.round(255 * points.colours.clip(0, 1)).astype(np.uint8)).export(path)
