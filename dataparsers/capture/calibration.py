"""What a layout's own files say, before splits, masks and scaling, which all layouts share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from dataparsers.capture.capture import View
from dataparsers.capture.distortion import Distortion
from dataparsers.files.matching import find_images
from dataparsers.files.paths import view_names
from dataparsers.media.source import Media, open_media
from splatcore.cameras.camera import FLIP_GL, Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Points

# Loose enough for a rotation printed to three decimals.
RIGID_TOLERANCE = 3e-3


@dataclass(frozen=True)
class Calibration:
    """Views whose lenses still have the calibrated size, and the file or folder that described them."""

    source: Path
    views: list[View]
    points: Points | None
    notes: Sequence[str] = ()
    has_split: bool = False
    """Whether the layout lists the views to train on, even if that is all of them."""


def rigid_pose(matrix: ArrayLike, name: str) -> Float[np.ndarray, "3 4"]:
    """Return the top rows of a 3×4 or 4×4 matrix. Raises ValueError unless it only turns and shifts."""
    pose = np.array(matrix, float)
    if pose.shape not in ((3, 4), (4, 4)):
        raise ValueError(f"the pose of {name} is not a 4×4 matrix")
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


def matrix_lens(matrix: ArrayLike, size: Sequence[float]) -> Lens:
    """The pinhole for a 3×3 matrix K, and the width and height that it describes."""
    (fx, _, cx), (_, fy, cy), last = np.array(matrix, float).reshape(3, 3).tolist()
    if any(last[:2]):
        raise ValueError("a camera matrix does not end in the row 0, 0, 1; it may be transposed")
    width, height = map(round, size)
    return Lens("pinhole", width, height, fx, fy, cx, cy)


def named_view(path: Path, camera: Camera, distortion: Distortion | None, media: Media | None = None) -> View:
    """A view that is named after its video or folder."""
    return View(view_names([path])[0], camera, media or open_media(path), distortion=distortion)


def still_views(root: Path, shots: Sequence[tuple[str, Camera, Distortion | None]]) -> list[View]:
    """Views of single images, given the name by which the calibration knows each."""
    paths = find_images(root, [file for file, _, _ in shots])
    return [
        View(name, camera, open_media(path), distortion=distortion)
        for name, path, (_, camera, distortion) in zip(view_names(paths), paths, shots, strict=True)
    ]
