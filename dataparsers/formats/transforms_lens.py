"""The lens keys of `transforms.json`."""

import math
from typing import Annotated, Any, TypedDict

from msgspec import Meta

from dataparsers.capture.distortion import Distortion
from dataparsers.media.source import Media
from splatcore.cameras.lens import Lens

PINHOLE_MODELS = ("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV")
DISTORTION_PARAMS = ("k1", "k2", "k3", "k4", "p1", "p2")
Positive = Annotated[float, Meta(gt=0, lt=1e30)]


class LensKeys(TypedDict, total=False):
    camera_model: str
    is_fisheye: bool
    w: Positive
    h: Positive
    fl_x: float
    fl_y: float
    cx: float
    cy: float
    camera_angle_x: Positive
    camera_angle_y: Positive
    distortion_params: list[float]
    k1: float
    k2: float
    k3: float
    k4: float
    k5: float
    k6: float
    p1: float
    p2: float


def read_distortion(record: dict[str, Any]) -> Distortion | None:
    model = record.get("camera_model", "OPENCV_FISHEYE" if record.get("is_fisheye") else "OPENCV")
    if model not in (*PINHOLE_MODELS, "OPENCV_FISHEYE", "EQUIRECTANGULAR"):
        raise ValueError(f"the camera model {model} is not supported")
    values = record | dict(zip(DISTORTION_PARAMS, record.get("distortion_params", ()), strict=False))
    distortion = Distortion.named(values, fisheye=model == "OPENCV_FISHEYE")
    if model == "EQUIRECTANGULAR" and distortion:
        raise ValueError("an EQUIRECTANGULAR camera cannot have lens distortion")
    # nerfstudio multiplies r⁸ by k4, where OpenCV divides by it, and files do not say which they mean.
    if model in PINHOLE_MODELS and values.get("k4"):
        raise ValueError(f"k4 is supported for OPENCV_FISHEYE, but not for {model}")
    return distortion


def read_lens(record: dict[str, Any], media: Media) -> Lens:
    """Blender gives only the angle that a picture spans, in radians. Lengths in pixels need the size that they fit."""
    width, height = round(record.get("w", media.size[0])), round(record.get("h", media.size[1]))
    if record.get("camera_model") == "EQUIRECTANGULAR":
        return Lens.panorama(width, height)
    angles = {axis: record.get(f"camera_angle_{axis}") for axis in "xy"}
    if "fl_x" in record or not any(angles.values()):
        fx, fy, cx, cy = (record[key] for key in ("fl_x", "fl_y" if "fl_y" in record else "fl_x", "cx", "cy"))
        return Lens("pinhole", round(record["w"]), round(record["h"]), fx, fy, cx, cy)
    if max(angle or 0 for angle in angles.values()) >= math.pi:
        raise ValueError("`camera_angle_x` and `camera_angle_y` are in radians, and below π")
    fx, fy = (side / 2 / math.tan(a / 2) if a else 0 for side, a in zip((width, height), angles.values(), strict=True))
    return Lens("pinhole", width, height, fx or fy, fy or fx, record.get("cx", width / 2), record.get("cy", height / 2))
