"""Camera poses from pictures, with pycolmap."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, gettempdir
from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch
from jaxtyping import UInt8

from dataparsers.capture.calibration import camera_from_world
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.masks import read_masks
from dataparsers.prepare.lenses import TOLERANCE, with_simplest_lenses
from dataparsers.prepare.models import read_lens, read_points, start_pycolmap
from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import Points
from splatcore.cameras.upright import level_axes
from splatcore.io.output import writing

if TYPE_CHECKING:
    import pycolmap

MAX_EXHAUSTIVE = 60  # more pictures are matched with their neighbours in order
PEAK_THRESHOLD = 0.002  # under a third of COLMAP's, for plain rooms; it keeps the largest features anyway
MIN_VIEWS, MIN_POINTS = 3, 30  # two views cannot tell a focal length
DATABASE_BYTES = 2 * 2**20  # a picture: COLMAP's 8,192 features at most, and their matches
GROWTH = 1.4  # of the model between adjustments of all of it
LENIENT = {"init_min_num_inliers": 50, "init_min_tri_angle": 8.0, "abs_pose_min_num_inliers": 15}

Picture = tuple[UInt8[np.ndarray, "height width 3"], tuple[Path, ...]]
"""RGB pixels and their mask files."""
Pairs = list[tuple[int, int]] | None
"""The pictures to match with each other, if they are known."""


@dataclass(frozen=True)
class Solution:
    cameras: dict[int, tuple[Camera, Distortion | None]]
    """By the picture's place in the input, for those that registered."""
    points: Points | None
    error: float
    """The mean reprojection error in pixels."""


def solve_cameras(pictures: Iterable[Picture], pairs: Pairs = None, *, panoramic: bool) -> Solution:
    """The largest group of pictures that can be placed in one world. It may be empty."""
    start_pycolmap()
    elsewhere = "try again. TMPDIR names another place for these files."
    with writing(Path(gettempdir()), lambda: elsewhere), TemporaryDirectory() as name:
        folder = Path(name)
        count = write_pictures(folder, pictures)
        require_room(folder, count)
        match_pictures(folder, count, pairs, panoramic)
        model = reconstruct(folder, count)
    if model is None or model.num_reg_images() < MIN_VIEWS or model.num_points3D() < MIN_POINTS:
        return Solution({}, None, 0.0)
    if not panoramic:
        model = with_simplest_lenses(model)
    cameras = {}
    for image in (image for image in model.images.values() if image.has_pose):
        lens, distortion = read_lens(model.cameras[image.camera_id])
        camera = camera_from_world(lens, image.cam_from_world().matrix(), image.name)
        cameras[int(Path(image.name).stem)] = camera, distortion
    return upright(Solution(dict(sorted(cameras.items())), read_points(model), model.compute_mean_reprojection_error()))


def upright(solution: Solution) -> Solution:
    """Return the solution in a world with z up, y where the cameras face, and its origin in their middle."""
    placed = [camera for camera, _ in solution.cameras.values()]
    axes, centre = level_axes(placed), np.mean([camera.centre for camera in placed], 0)
    cameras = {
        index: (Camera(old.lens, old.rotation @ axes.T, old.translation + old.rotation @ centre), distortion)
        for index, (old, distortion) in solution.cameras.items()
    }
    points = solution.points and replace(solution.points, positions=(solution.points.positions - centre) @ axes.T)
    return replace(solution, cameras=cameras, points=points)


def picture_name(index: int) -> str:
    return f"{index:06d}.png"


def write_pictures(folder: Path, pictures: Iterable[Picture]) -> int:
    for part in ("images", "masks"):
        (folder / part).mkdir()
    count = 0
    for count, (pixels, masks) in enumerate(pictures, 1):
        name = picture_name(count - 1)
        (folder / "images" / name).write_bytes(cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].data)
        kept = read_masks(masks, pixels.shape[1], pixels.shape[0])
        (folder / "masks" / f"{name}.png").write_bytes(cv2.imencode(".png", kept * np.uint8(255))[1].data)
    return count


def require_room(folder: Path, count: int) -> None:
    """Raise OSError unless the database will fit. COLMAP would abort the process if it did not."""
    with TemporaryFile(dir=folder) as trial:
        trial.writelines(repeat(bytes(DATABASE_BYTES), count + 1))


def match_pictures(folder: Path, count: int, pairs: Pairs, panoramic: bool) -> None:
    import pycolmap

    database, images, threads = folder / "database.db", folder / "images", torch.get_num_threads()
    reader = pycolmap.ImageReaderOptions(
        camera_model="EQUIRECTANGULAR" if panoramic else "SIMPLE_RADIAL", mask_path=folder / "masks"
    )
    extraction = pycolmap.FeatureExtractionOptions(num_threads=threads)
    extraction.sift.peak_threshold = PEAK_THRESHOLD
    pycolmap.set_random_seed(0)
    pycolmap.extract_features(database, images, [], pycolmap.CameraMode.PER_IMAGE, reader, extraction)
    matching = pycolmap.FeatureMatchingOptions(num_threads=threads)
    if pairs is not None:
        listed = folder / "pairs.txt"
        listed.write_text("".join(f"{picture_name(i)} {picture_name(j)}\n" for i, j in pairs))
        # A rig's few, distant views need every match that their geometry can add.
        matching.guided_matching = True
        pycolmap.match_image_pairs(database, matching, pycolmap.ImportedPairingOptions(match_list_path=listed))
    elif count > MAX_EXHAUSTIVE:
        pycolmap.match_sequential(database, matching)
    else:
        pycolmap.match_exhaustive(database, matching)


def reconstruct(folder: Path, count: int) -> pycolmap.Reconstruction | None:
    """Reconstruct with COLMAP's own thresholds and, if pictures are left over, again with ones for views that share
    little.
    """
    import pycolmap

    options = pycolmap.IncrementalPipelineOptions(
        num_threads=torch.get_num_threads(), random_seed=0, min_model_size=MIN_VIEWS
    )
    options.ba_local_function_tolerance, options.ba_global_function_tolerance = 100 * TOLERANCE, TOLERANCE
    options.ba_global_frames_ratio = options.ba_global_points_ratio = GROWTH
    options.ba_global_max_refinements = 2
    arguments = folder / "database.db", folder / "images", folder, options
    models = list(pycolmap.incremental_mapping(*arguments).values())
    if all(model.num_reg_images() < count for model in models):
        options.triangulation.ignore_two_view_tracks = False
        options.mapper.mergedict(LENIENT)
        models += pycolmap.incremental_mapping(*arguments).values()
    return max(models, key=lambda model: model.num_reg_images(), default=None)
