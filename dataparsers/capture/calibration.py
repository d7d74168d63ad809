"""What a layout's own files say. Finding the pictures, masks and splits is shared by all layouts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from dataparsers.capture.capture import Split
from dataparsers.capture.distortion import Distortion
from dataparsers.media.source import Media
from splatcore.cameras.camera import FLIP_GL, Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Points

# Loose enough for a rotation printed to three decimals.
RIGID_TOLERANCE = 3e-3
OPENCV_CENTRE = 0.5
"""Added to a principal point from a tool that puts the first pixel's centre at 0, where we put it at ½."""


@dataclass(frozen=True, eq=False)
class Shot:
    """A camera whose lens still has the calibrated size, and what the calibration calls it or its picture."""

    name: str
    camera: Camera
    distortion: Distortion | None = None
    split: Split = "train"
    lens_for: Callable[[Media], Lens] | None = None
    """Gives the lens, where that depends on the size of the pictures."""
    files: tuple[Path | None, ...] = ()
    """Where the calibration gives paths: one file or folder, or a file for each frame."""
    clip: bool = False
    """Whether `files` are the camera's frames, and `name` is the view's."""
    fps: float | None = None
    masks: Mapping[Path, Path] = field(default_factory=dict)
    depths: Mapping[Path, Path] = field(default_factory=dict)
    """These two are keyed by the paths in `files`."""
    depth_unit: float | None = None


@dataclass(frozen=True)
class Calibration:
    source: Path
    """The file or folder that messages name."""
    shots: list[Shot]
    points: Points | None = None
    notes: Sequence[str] = ()
    has_split: bool = False
    """Whether the layout lists the views to train on, even if that is all of them."""
    naming: Literal["paths", "files", "cameras", "some cameras", "order"] = "files"
    """How shots name their pictures: by exact paths; by file names; by cameras' names, which may or may not all have
    footage; or not at all."""
    cloud: Path | None = None
    """The PLY file that the points came from."""
    home: str | None = None
    """A folder of stills that is preferred to the usual ones."""
    unmasked: Sequence[str] = ()
    """Files that look like masks, and are not to be used as such."""


def rigid_pose(matrix: ArrayLike, name: str) -> Float[np.ndarray, "3 4"]:
    """Return the top rows of a 3×4 or 4×4 matrix. Raises ValueError unless it only turns and shifts."""
    if np.array(matrix, object).shape not in ((3, 4), (4, 4)):
        raise ValueError(f"the pose of {name} is not a 4×4 matrix")
    pose = np.array(matrix, float)
    if not np.isfinite(pose).all():
        raise ValueError(f"the pose of {name} holds NaN or infinity")
    rotation = pose[:3, :3]
    orthonormal = np.allclose(rotation @ rotation.T, np.eye(3), atol=RIGID_TOLERANCE)
    if not (orthonormal and np.linalg.det(rotation) > 0 and np.allclose(pose[3:], [0, 0, 0, 1], atol=RIGID_TOLERANCE)):
        raise ValueError(f"the pose of {name} is not rigid: it scales, shears or mirrors, or is transposed")
    return pose[:3]


def camera_from_world(lens: Lens, matrix: ArrayLike, name: str) -> Camera:
    """The camera for a world-to-camera matrix in OpenCV's axes."""
    pose = rigid_pose(matrix, name)
    return Camera(lens, pose[:, :3].copy(), pose[:, 3].copy())


def camera_to_world(lens: Lens, matrix: ArrayLike, name: str, *, opengl: bool = False) -> Camera:
    """The camera for a camera-to-world matrix in OpenCV's or OpenGL's axes."""
    pose = rigid_pose(matrix, name)
    rotation = FLIP_GL @ pose[:, :3].T if opengl else pose[:, :3].T.copy()
    return Camera(lens, rotation, -rotation @ pose[:, 3])


def turned_and_shifted(lens: Lens, rotation: ArrayLike, translation: ArrayLike, name: str) -> Camera:
    """The camera with x_camera = rotation · x + translation. The rotation is a matrix or an axis-angle vector."""
    turn, shift = np.array(rotation, float), np.ravel(np.array(translation, float))
    if turn.size not in (3, 9) or shift.size != 3:
        raise ValueError(f"the pose of {name} needs a rotation of 3 or 9 numbers and a position of 3")
    if turn.size == 3:
        turn = Rotation.from_rotvec(turn.ravel()).as_matrix() if np.isfinite(turn).all() else np.full(9, np.nan)
    return camera_from_world(lens, np.column_stack([turn.reshape(3, 3), shift]), name)


def turned_about(lens: Lens, rotation: ArrayLike, centre: ArrayLike, name: str) -> Camera:
    """The camera with x_camera = rotation · (x − centre)."""
    read = turned_and_shifted(lens, rotation, centre, name)
    return Camera(lens, read.rotation, -read.rotation @ read.translation)


def matrix_lens(matrix: ArrayLike, size: Sequence[float], shift: float = OPENCV_CENTRE) -> Lens:
    """The pinhole for a 3×3 matrix K, and the width and height that it describes. `shift` moves its centre."""
    if np.size(matrix) != 9 or len(size) != 2:
        raise ValueError("a camera matrix needs 9 numbers, and a size 2")
    (fx, _, cx), (_, fy, cy), last = np.array(matrix, float).reshape(3, 3).tolist()
    if any(last[:2]):
        raise ValueError("a camera matrix does not end in the row 0, 0, 1; it may be transposed")
    width, height = map(round, size)
    return Lens("pinhole", width, height, fx, fy, cx + shift, cy + shift)
