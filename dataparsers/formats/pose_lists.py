"""360Roam and OmniBlender: lists of panoramas, each with a camera-to-world matrix."""

from pathlib import Path
from typing import Any

from dataparsers.formats.calibration import Calibration, camera_to_world
from dataparsers.formats.capture import Split, View
from dataparsers.formats.files import read_json, view_names
from dataparsers.formats.footage import is_panoramic
from dataparsers.formats.matching import find_images
from dataparsers.formats.media import open_media
from dataparsers.formats.points import first_ply
from splatcore.camera import Lens


def read_360roam(root: Path, marker: Path) -> Calibration:
    content = read_json(marker)
    records = [*content["train"], *content.get("test", ())]
    views = read_views(root, records, "rgb_file", len(content["train"]), opengl=False)
    return Calibration(marker, views, first_ply([root / "scene.ply"]))


def read_omniblender(root: Path, marker: Path) -> Calibration:
    records = read_json(marker)["frames"]
    return Calibration(marker, read_views(root, records, "file_path", len(records), opengl=True), None)


def read_views(root: Path, records: list[dict[str, Any]], key: str, training: int, *, opengl: bool) -> list[View]:
    """`key` names each record's file. Records after the first `training` are held out."""
    paths = find_images(root, [record[key] for record in records])
    views: list[View] = []
    for record, path, name in zip(records, paths, view_names(paths), strict=True):
        media = open_media(path)
        if not is_panoramic(media):
            raise ValueError(f"this layout holds 2:1 panoramas, but {path.name} is {media.size[0]}×{media.size[1]}")
        camera = camera_to_world(Lens.panorama(*media.size), record["transform_matrix"], name, opengl=opengl)
        split: Split = "train" if len(views) < training else "test"
        views.append(View(name, camera, media, split))
    return views
