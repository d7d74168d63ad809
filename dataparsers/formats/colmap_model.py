"""The files of a COLMAP model, in binary and in text, as COLMAP, other tools and people write them."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dataparsers.files.limits import MAX_MODEL_BYTES, check_bytes
from dataparsers.files.paths import child, reading

# Each camera model's parameters, in the order of the models' ids.
PARAMETERS = {
    name: tuple(parameters.split())
    for name, parameters in {
        "SIMPLE_PINHOLE": "f cx cy",
        "PINHOLE": "fx fy cx cy",
        "SIMPLE_RADIAL": "f cx cy k1",
        "RADIAL": "f cx cy k1 k2",
        "OPENCV": "fx fy cx cy k1 k2 p1 p2",
        "OPENCV_FISHEYE": "fx fy cx cy k1 k2 k3 k4",
        "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
        "FOV": "fx fy cx cy omega",
        "SIMPLE_RADIAL_FISHEYE": "f cx cy k1",
        "RADIAL_FISHEYE": "f cx cy k1 k2",
        "THIN_PRISM_FISHEYE": "fx fy cx cy k1 k2 p1 p2 k3 k4 sx1 sy1",
        "RAD_TAN_THIN_PRISM_FISHEYE": "fx fy cx cy k0 k1 k2 k3 k4 k5 p0 p1 s0 s1 s2 s3",
        "SIMPLE_DIVISION": "f cx cy k",
        "DIVISION": "fx fy cx cy k",
        "SIMPLE_FISHEYE": "f cx cy",
        "FISHEYE": "fx fy cx cy",
        "EUCM": "fx fy cx cy alpha beta",
        "EQUIRECTANGULAR": "w h",
    }.items()
}
# SphereSfM's camera has three parameters, under an id that COLMAP has since given to a fisheye with sixteen.
SPHERE_ID, SPHERE_BYTES = 11, 48
COUNT, CAMERA, IMAGE, POINT = map(struct.Struct, ("<Q", "<IiQQ", "<I7dI", "<8x3d3B8xQ"))
OBSERVATION_BYTES, TRACK_BYTES = 24, 8
ENDS_IN_NUMBER = re.compile(r"-?[\d.]+")


@dataclass(frozen=True)
class Sensor:
    model: str
    width: int
    height: int
    parameters: tuple[float, ...]


@dataclass(frozen=True)
class Image:
    name: str
    sensor: int
    pose: tuple[float, ...]
    """World to camera: a quaternion with w first, then the translation."""


def read_sensors(path: Path) -> dict[int, Sensor]:
    return dict(_read(path, _binary_sensors, _text_sensor))


def read_images(cameras: Path) -> list[Image]:
    return _read(child(cameras.parent, f"images{cameras.suffix}"), _binary_images, _text_image)


def read_point_rows(path: Path) -> list[tuple[float, ...]]:
    """Return each point's x, y, z, and its colour from 0 to 255."""
    return _read(path, _binary_points, _text_point)


def _read[Item](
    path: Path, binary: Callable[[bytes, int], Iterator[Item]], text: Callable[[str], Item | None]
) -> list[Item]:
    with reading(path):
        check_bytes(path, MAX_MODEL_BYTES)
        if path.suffix.lower() == ".bin":
            try:
                return [*binary(content := path.read_bytes(), COUNT.unpack_from(content)[0])]
            except (struct.error, IndexError, OverflowError) as error:
                raise ValueError("the file is cut short, or is not COLMAP's") from error
        found = []
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(map(str.strip, file), 1):
                try:
                    found += [item] if line and line[0] != "#" and (item := text(line)) else []
                except ValueError as error:
                    raise ValueError(f"line {number} is not as COLMAP writes it: {line[:100]!r}") from error
        return found


def _binary_sensors(content: bytes, count: int) -> Iterator[tuple[int, Sensor]]:
    at, spheres = COUNT.size, len(content) == COUNT.size + SPHERE_BYTES * count
    for _ in range(count):
        number, kind, width, height = CAMERA.unpack_from(content, at)
        model = "SPHERE" if spheres and kind == SPHERE_ID else [*PARAMETERS][kind]
        parameters = struct.unpack_from(f"<{len(PARAMETERS.get(model, 'fxy'))}d", content, at + CAMERA.size)
        at += CAMERA.size + 8 * len(parameters)
        yield number, Sensor(model, width, height, parameters)


def _binary_images(content: bytes, count: int) -> Iterator[Image]:
    at = COUNT.size
    for _ in range(count):
        _, *pose, sensor = IMAGE.unpack_from(content, at)
        end = content.find(b"\0", at + IMAGE.size) % len(content)
        yield Image(content[at + IMAGE.size : end].decode(), sensor, tuple(pose))
        at = end + 1 + COUNT.size + OBSERVATION_BYTES * COUNT.unpack_from(content, end + 1)[0]


def _binary_points(content: bytes, count: int) -> Iterator[tuple[float, ...]]:
    at = COUNT.size
    for _ in range(count):
        row = POINT.unpack_from(content, at)
        at += POINT.size + TRACK_BYTES * row[6]
        yield row[:6]


def _text_sensor(line: str) -> tuple[int, Sensor]:
    number, model, width, height, *parameters = line.split()
    return int(number), Sensor(model.upper(), round(float(width)), round(float(height)), (*map(float, parameters),))


def _text_image(line: str) -> Image | None:
    """Observations come in threes. They are told by that, since an editor may have stripped an empty line of them."""
    if ENDS_IN_NUMBER.fullmatch(line.rsplit(None, 1)[-1]) and len(line.split()) % 3 == 0:
        return None
    _, qw, qx, qy, qz, x, y, z, sensor, name = line.split(None, 9)
    return Image(name.strip('"'), int(sensor), (*map(float, (qw, qx, qy, qz, x, y, z)),))


def _text_point(line: str) -> tuple[float, ...]:
    _, x, y, z, red, green, blue = line.split(None, 7)[:7]
    return (*map(float, (x, y, z, red, green, blue)),)
