"""360Roam and OmniBlender: lists of panoramas, each with a camera-to-world matrix."""

from pathlib import Path
from typing import Any

from dataparsers.capture.calibration import Calibration, camera_to_world
from dataparsers.capture.capture import Split, View
from dataparsers.capture.footage import is_panoramic
from dataparsers.capture.framing import uncropped
from dataparsers.capture.points import first_ply
from dataparsers.files.matching import find_images
from dataparsers.files.paths import read_json, view_names
from dataparsers.media.source import open_media
from splatcore.cameras.lens import Lens


def read_360roam(root: Path, marker: Path) -> Calibration:
    content = read_json(marker)
    records = [*content["train"], *content.get("test", ())]
    views = read_views(root, records, "rgb_file", len(content["train"]), opengl=False)
    return Calibration(marker, views, first_ply([root / "scene.ply"]))


def read_omniblender(root: Path, marker: Path) -> Calibration:
    records = read_json(marker)["frames"]
    return Calibration(marker, read_views(root, records, "file_path", len(records), opengl=True), None)


def read_views(root: Path, records: list[dict[str, Any]], key: str, training: int, *, opengl: bool) -> list[View]:
    """Read a list of posed panoramas.

    `key` names each one's file, and those after the first `training` are held out.
    """
    paths = find_images(root, [record[key] for record in records])
    views: list[View] = []
    for record, path, name in zip(records, paths, view_names(paths), strict=True):
        media = uncropped(open_media(path))
        if not is_panoramic(media):
            raise ValueError(f"this layout holds 2:1 panoramas, but {path.name} is {media.size[0]}×{media.size[1]}")
        camera = camera_to_world(Lens.panorama(*media.size), record["transform_matrix"], name, opengl=opengl)
        split: Split = "train" if len(views) < training else "test"
        views.append(View(name, camera, media, split))
    return views
