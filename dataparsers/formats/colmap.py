"""A COLMAP model, beside single images, one video per camera, or one folder of frames per camera."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dataparsers.formats.calibration import Calibration, camera_from_world
from dataparsers.formats.capture import View
from dataparsers.formats.distortion import Distortion
from dataparsers.formats.files import (
    entries,
    forward_slashes,
    is_image,
    is_video,
    locate,
    reading,
    view_names,
    without_extension,
)
from dataparsers.formats.media import open_media
from dataparsers.formats.points import finite_points
from splatcore.camera import Lens

if TYPE_CHECKING:
    import pycolmap

MARKERS = tuple(f"{folder}/cameras.{suffix}" for folder in ("sparse/0", "sparse") for suffix in ("bin", "txt"))
PINHOLE_MODELS = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "FULL_OPENCV")
FISHEYE_MODELS = ("SIMPLE_FISHEYE", "FISHEYE", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE", "OPENCV_FISHEYE")
MEDIA_FOLDERS = ("videos", "frames", "images", ".")
# Moving pictures come first, because a rig often keeps the stills that its cameras were solved from.
MEDIA_KINDS: dict[str, Callable[[Path], bool]] = {"video": is_video, "folder": Path.is_dir, "image": is_image}


def read(root: Path, marker: Path) -> Calibration:
    import pycolmap

    with reading(marker.parent, RuntimeError, MemoryError):
        model = pycolmap.Reconstruction(marker.parent)
        images = [image for image in model.images.values() if image.has_pose]
        if not images:
            raise ValueError("the model has no registered images")
        paths = find_media(root, [Path(forward_slashes(image.name)) for image in images])
        views = []
        for image, path, name in zip(images, paths, view_names(paths), strict=True):
            lens, distortion = read_lens(model.cameras[image.camera_id])
            camera = camera_from_world(lens, image.cam_from_world().matrix(), image.name)
            views.append(View(name, camera, open_media(path), distortion=distortion))
        rows = np.array([(point.xyz, point.color) for point in model.points3D.values()], float).reshape(-1, 2, 3)
        return Calibration(marker.parent, views, finite_points(rows[:, 0], rows[:, 1] / 255))


def read_lens(camera: pycolmap.Camera) -> tuple[Lens, Distortion | None]:
    model = camera.model.name
    if model == "EQUIRECTANGULAR":
        return Lens.panorama(camera.width, camera.height), None
    if model not in PINHOLE_MODELS + FISHEYE_MODELS:
        raise ValueError(f"the camera model {model} is not supported; run `colmap image_undistorter` first")
    (fx, _, cx), (_, fy, cy), _ = camera.calibration_matrix().tolist()
    names = ["k1" if name == "k" else name for name in camera.params_info.split(", ")]
    distortion = Distortion.named(dict(zip(names, camera.params, strict=True)), fisheye=model in FISHEYE_MODELS)
    return Lens("pinhole", camera.width, camera.height, fx, fy, cx, cy), distortion


def find_media(root: Path, images: list[Path]) -> list[Path]:
    """What each of the model's images stands for. All are of one kind, so a lost video never becomes a still."""
    stems = [without_extension(image) for image in images]
    # A rig solved from its first frames lists cam00/0000.png, cam01/0000.png and so on.
    one_per_folder = len({image.parent for image in images}) == len(images) > 1
    for kind, is_kind in MEDIA_KINDS.items():
        for names in [stems] + [[image.parent for image in images]] * (one_per_folder and kind != "image"):
            for folder in MEDIA_FOLDERS:
                wanted = [locate(root / folder, str(name)) for name in names]
                present = [path for parent in {path.parent for path in wanted} for path in entries(parent)]
                by_stem = {without_extension(path): path for path in present if is_kind(path)}
                missing = [path for path in wanted if path not in by_stem]
                if not missing:
                    return [by_stem[path] for path in wanted]
                if len(missing) < len(wanted):
                    raise ValueError(f"the model has a pose for {missing[0]}, but no such {kind} exists")
    folders = ", ".join(f"{folder}/" for folder in MEDIA_FOLDERS)
    raise ValueError(f"no image, video or folder of frames for {images[0]}; looked in {folders} under {root}")
