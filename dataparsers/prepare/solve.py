"""Camera poses from pictures, with pycolmap."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch
from jaxtyping import UInt8

from dataparsers.formats.calibration import camera_from_world
from dataparsers.formats.colmap import read_lens, read_points
from dataparsers.formats.colmap_model import start_pycolmap
from dataparsers.formats.distortion import Distortion
from dataparsers.formats.masks import read_masks
from dataparsers.prepare.lenses import with_simplest_lenses
from splatcore.camera import Camera
from splatcore.photo import Points

if TYPE_CHECKING:
    import pycolmap

MAX_EXHAUSTIVE_PANORAMAS = 60  # more are matched with their neighbours in order
PEAK_THRESHOLD = 0.002  # under a third of COLMAP's, for plain rooms; it keeps the largest features anyway
MIN_POINTS = 30

Picture = tuple[UInt8[np.ndarray, "height width 3"], tuple[Path, ...]]
"""RGB pixels and their mask files."""


@dataclass(frozen=True)
class Solution:
    cameras: dict[int, tuple[Camera, Distortion | None]]
    """By the picture's place in the input, for those that registered."""
    points: Points | None
    error: float
    """The mean reprojection error in pixels."""


def solve_cameras(pictures: Iterable[Picture], *, panoramic: bool) -> Solution:
    """The largest group of pictures that can be placed in one world. It may be empty."""
    start_pycolmap()
    with TemporaryDirectory() as name:
        folder = Path(name)
        count = write_pictures(folder, pictures)
        model = reconstruct(folder, count, panoramic)
    if model is None or model.num_points3D() < MIN_POINTS:
        return Solution({}, None, 0.0)
    if not panoramic:
        model = with_simplest_lenses(model)
    cameras = {}
    for image in (image for image in model.images.values() if image.has_pose):
        lens, distortion = read_lens(model.cameras[image.camera_id])
        camera = camera_from_world(lens, image.cam_from_world().matrix(), image.name)
        cameras[int(Path(image.name).stem)] = camera, distortion
    return Solution(dict(sorted(cameras.items())), read_points(model), model.compute_mean_reprojection_error())


def write_pictures(folder: Path, pictures: Iterable[Picture]) -> int:
    for part in ("images", "masks"):
        (folder / part).mkdir()
    count = 0
    for count, (pixels, masks) in enumerate(pictures, 1):
        name = f"{count - 1:06d}.png"
        cv2.imwrite(str(folder / "images" / name), cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
        kept = read_masks(masks, pixels.shape[1], pixels.shape[0])
        cv2.imwrite(str(folder / "masks" / f"{name}.png"), kept * np.uint8(255))
    return count


def reconstruct(folder: Path, count: int, panoramic: bool) -> pycolmap.Reconstruction | None:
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
    if panoramic and count > MAX_EXHAUSTIVE_PANORAMAS:
        pycolmap.match_sequential(database, matching)
    else:
        pycolmap.match_exhaustive(database, matching)
    options = pycolmap.IncrementalPipelineOptions(num_threads=threads, random_seed=0, min_model_size=min(count, 3))
    options.triangulation.ignore_two_view_tracks = count > 4
    models = pycolmap.incremental_mapping(database, images, folder, options)
    return max(models.values(), key=lambda model: model.num_reg_images(), default=None)
