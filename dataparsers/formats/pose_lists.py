"""360Roam and OmniBlender: lists of panoramas, each with a camera-to-world matrix."""

from pathlib import Path

from msgspec import Struct

from dataparsers.capture.calibration import Calibration, Shot, camera_to_world
from dataparsers.capture.capture import Split
from dataparsers.capture.footage import is_panoramic
from dataparsers.capture.framing import uncropped
from dataparsers.capture.points import first_ply
from dataparsers.files.paths import child
from dataparsers.files.records import Numbers, read_json
from dataparsers.media.source import Media
from splatcore.cameras.lens import Lens


class RoamFrame(Struct):
    rgb_file: str
    transform_matrix: Numbers


class Roam(Struct):
    train: list[RoamFrame]
    test: list[RoamFrame] = []


class BlenderFrame(Struct):
    file_path: str
    transform_matrix: Numbers


class Blender(Struct):
    frames: list[BlenderFrame]


def read_360roam(root: Path, marker: Path) -> Calibration:
    content, (points, cloud) = read_json(marker, Roam), first_ply([child(root, "scene.ply")])
    splits: dict[Split, list[RoamFrame]] = {"train": content.train, "test": content.test}
    shots = [panorama(each.rgb_file, each.transform_matrix, split) for split in splits for each in splits[split]]
    return Calibration(marker, shots, points, cloud=cloud)


def read_omniblender(root: Path, marker: Path) -> Calibration:
    frames = read_json(marker, Blender).frames
    return Calibration(marker, [panorama(each.file_path, each.transform_matrix, opengl=True) for each in frames])


def panorama(file: str, matrix: Numbers, split: Split = "train", *, opengl: bool = False) -> Shot:
    return Shot(file, camera_to_world(Lens.panorama(2, 1), matrix, file, opengl=opengl), None, split, whole_sphere)


def whole_sphere(media: Media) -> Lens:
    if not is_panoramic(media := uncropped(media)):
        raise ValueError(f"this layout holds 2:1 panoramas, but {media.path.name} is {media.size[0]}×{media.size[1]}")
    return Lens.panorama(*media.size)
