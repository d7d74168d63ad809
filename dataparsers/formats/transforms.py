"""nerfstudio's `transforms.json`, and Blender's `transforms_train.json`. A frame names any camera's footage."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Required

import numpy as np

from dataparsers.capture.calibration import Calibration, Shot, camera_to_world
from dataparsers.capture.depths import MILLIMETRE
from dataparsers.capture.points import read_ply
from dataparsers.capture.splits import split_names
from dataparsers.files.paths import child, folded, locate, reading
from dataparsers.files.records import Numbers, read_json
from dataparsers.formats.transforms_clips import Entry, group_by_camera, track_names
from dataparsers.formats.transforms_lens import LensKeys, Positive, read_distortion, read_lens
from splatcore.cameras.lens import Lens

EXACT_TRANSLATION = "world_to_camera_translation"  # Our own key. It counts only where it agrees with the matrix.
KIND_OF_CAMERA = {"camera_model", "is_fisheye", "w", "h"}


class SharedKeys(LensKeys, total=False):
    time: float
    fps: Positive
    mask_path: str
    depth_file_path: str
    depth_unit_scale_factor: Positive


class Frame(SharedKeys, total=False):
    file_path: Required[str]
    transform_matrix: Required[Numbers]
    world_to_camera_translation: tuple[float, float, float]


class Content(SharedKeys, total=False):
    frames: Required[list[Frame]]
    ply_file_path: str
    train_filenames: list[str]
    val_filenames: list[str]
    test_filenames: list[str]


def read(root: Path, marker: Path) -> Calibration:
    content = read_json(marker, Content)
    shots = read_shots(root, content)
    owners = {file: shot.name for shot in shots for file in shot.files if file}
    train = listed_shots(root, content.get("train_filenames"), owners)
    test = listed_shots(root, content.get("test_filenames") or content.get("val_filenames"), owners)
    splits = split_names({shot.name for shot in shots}, train, test)
    shots = [replace(shot, split=splits[shot.name]) for shot in shots if shot.name in splits]
    others = [child(root, f"transforms_{split}.json") for split in ("test", "val")]
    if folded(marker.name) == "transforms_train.json" and (held := next(filter(Path.exists, others), None)):
        with reading(held):
            shots += held_out(read_shots(root, read_json(held, Content), empty=True), shots)
    cloud = locate(root, content["ply_file_path"]) if content.get("ply_file_path") else None
    points = read_ply(cloud) if cloud else None
    return Calibration(marker, shots, points, has_split=train is not None, naming="paths", cloud=cloud)


def held_out(shots: Sequence[Shot], training: Sequence[Shot]) -> list[Shot]:
    """Return the shots of a test file under names of their own. Some tools fill it with training pictures."""
    names, files = {shot.name for shot in training}, {shot.files for shot in training}
    return [
        replace(shot, name=f"test/{shot.name}" if shot.name in names else shot.name, split="test")
        for shot in shots
        if shot.files not in files
    ]


def read_shots(root: Path, content: Content, *, empty: bool = False) -> list[Shot]:
    if not content["frames"] and not empty:
        raise ValueError("`frames` is empty")
    shared: Entry = {key: value for key, value in content.items() if key in SharedKeys.__optional_keys__}
    records = [merged(root, shared, {**frame}) for frame in content["frames"]]
    if len({record.get("time") for record in records}) < 2:
        return [read_shot(root, record["name"], [record]) for record in records]
    tracks = group_by_camera(records)
    names = track_names([[record["file_path"] for record in track if record] for track in tracks])
    return [replace(read_shot(root, name, track), clip=True) for name, track in zip(names, tracks, strict=True)]


def merged(root: Path, shared: Entry, frame: Entry) -> Entry:
    """Return a frame on top of the file's values. Only a camera of another model or size may contradict their lens."""
    both = LensKeys.__optional_keys__ & shared.keys() & frame.keys()
    other_camera = any(shared[key] != frame[key] for key in both & KIND_OF_CAMERA)
    for key in () if other_camera else sorted(both - KIND_OF_CAMERA):
        if np.shape(shared[key]) != np.shape(frame[key]) or not np.allclose(shared[key], frame[key], 1e-4, 1e-7):
            raise ValueError(
                f"`{key}` is {shared[key]} for the whole file but {frame[key]} for {frame['file_path']}; "
                "tools differ on which wins, so remove the one that is wrong"
            )
    return shared | frame | {"name": frame["file_path"], "file_path": locate_picture(root, frame["file_path"])}


def locate_picture(root: Path, reference: str) -> Path:
    """Blender's files leave out the extension."""
    paths = (locate(root, reference + suffix) for suffix in ("", ".png", ".jpg", ".jpeg", ".exr"))
    return next(filter(Path.exists, paths), None) or locate(root, reference)


def read_shot(root: Path, name: str, track: Sequence[Entry | None]) -> Shot:
    first, *_ = records = [*filter(None, track)]
    if any(record.get(key) != first.get(key) for record in records[1:] for key in LensKeys.__optional_keys__):
        raise ValueError(f"the lens of {name} changes over time; each camera must keep one")
    camera = camera_to_world(Lens.panorama(2, 1), first["transform_matrix"], name, opengl=True)
    # Inverting a pose twice changes its last bits, and a fit would then not repeat exactly.
    exact = np.array(first.get(EXACT_TRANSLATION, camera.translation))
    if np.linalg.norm(exact - camera.translation) <= 1e-12 * np.linalg.norm(exact):
        camera = replace(camera, translation=exact)
    masks, depths = (
        {record["file_path"]: locate(root, record[key]) for record in records if record.get(key)}
        for key in ("mask_path", "depth_file_path")
    )
    for file in {*masks.values(), *depths.values()}:
        with reading(file):
            file.stat()
    return Shot(
        name,
        camera,
        read_distortion(first),
        lens_for=partial(read_lens, first),
        files=tuple(record["file_path"] if record else None for record in track),
        fps=first.get("fps"),
        masks=masks,
        depths=depths,
        depth_unit=first.get("depth_unit_scale_factor", MILLIMETRE),
    )


def listed_shots(root: Path, files: list[str] | None, owners: dict[Path, str]) -> set[str] | None:
    paths = {file: locate_picture(root, file.strip()) for file in files or ()}
    if stray := next((file for file, path in paths.items() if path not in owners), None):
        raise ValueError(f"{stray!r} is listed in a split, but is no frame's `file_path`")
    return {owners[path] for path in paths.values()} or None
