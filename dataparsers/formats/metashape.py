"""Metashape's exported cameras: one XML file, and perhaps a PLY that is already in the world's units."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np

from dataparsers.capture.calibration import Calibration, Shot, camera_to_world, rigid_pose
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.points import first_ply
from dataparsers.files.matching import listing
from dataparsers.files.paths import entries
from splatcore.cameras.lens import Lens


def read(root: Path, marker: Path) -> Calibration:
    chunk = read_chunk(marker)
    cameras = [camera for camera in chunk.iterfind("cameras//camera") if camera.get("enabled") not in ("false", "0")]
    posed = [camera for camera in cameras if camera.findtext("transform")]
    # Components are not aligned with each other.
    sizes = Counter(camera.get("component_id") for camera in posed)
    component = max(sizes, key=sizes.__getitem__, default=None)
    kept = [camera for camera in posed if camera.get("component_id") == component]
    own = [part.find("transform") for part in chunk.iterfind("components/component") if part.get("id") == component]
    world = next((item for item in (*own, chunk.find("transform")) if item is not None and len(item)), Element("none"))
    rotation = numbers(world, "rotation", 9, "1 0 0 0 1 0 0 0 1").reshape(3, 3)
    shift, (scale,) = numbers(world, "translation", 3, "0 0 0"), numbers(world, "scale", 1, "1")

    sensors = {sensor.get("id"): sensor for sensor in chunk.iterfind("sensors/sensor")}
    labels, shots = read_labels(chunk, cameras), []
    for camera in kept:
        label = labels[camera]
        if camera.get("sensor_id") not in sensors:
            raise ValueError(f"the sensor_id of {label} is the id of no sensor")
        lens, distortion = read_lens(sensors[camera.attrib["sensor_id"]])
        pose = rotation @ rigid_pose(numbers(camera, "transform", 16).reshape(4, 4), label)
        pose[:, 3] = scale * pose[:, 3] + shift
        shots.append(Shot(label, camera_to_world(lens, pose, label), distortion))
    apart = [labels[camera] for camera in posed if camera.get("component_id") != component]
    notes = [f"These are not in the largest component: {listing(apart)}."] * bool(apart)
    clouds = [file for file in entries(root) if file.suffix.lower() == ".ply"]
    if len(clouds) > 1:
        clouds = [file for file in clouds if file.stem == marker.stem]
        notes += [f"No points are read: of several PLY files, none is named {marker.stem}.ply."] * (not clouds)
    points, cloud = first_ply(clouds)
    return Calibration(marker, shots, points, notes, cloud=cloud)


def read_labels(chunk: Element, cameras: list[Element]) -> dict[Element, str]:
    """Return each camera's label. One that is not unique gets its group's, which is the name of its folder."""
    labels = {camera: camera.get("label", "").strip() for camera in cameras}
    counts = Counter(labels.values())
    for group in chunk.iterfind("cameras/group"):
        for camera in group.iter("camera"):
            if counts[labels.get(camera, "")] > 1:
                labels[camera] = f"{group.get('label', '').strip()}/{labels[camera]}"
    return labels


def read_chunk(path: Path) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    try:
        chunks: list[Element] = ElementTree.parse(path).findall("chunk")
    except DefusedXmlException as error:
        raise ValueError("it declares XML entities, which are not expanded") from error
    except ParseError as error:
        raise ValueError(f"not valid XML: {error}") from error
    if len(chunks) != 1:
        raise ValueError(f"expected the cameras of one chunk, not {len(chunks)}")
    return chunks[0]


def numbers(element: Element, tag: str, count: int, default: str = "") -> np.ndarray:
    text = (element.findtext(tag) or "").strip() or default
    with suppress(ValueError):
        return np.array(text.split(), float).reshape(count)
    owner = f"{element.tag} {element.get('label', '')}".strip()
    raise ValueError(f"<{tag}> in the {owner} must hold {count} number{'s' * (count > 1)}, not {text[:60]!r}")


def read_lens(sensor: Element) -> tuple[Lens, Distortion | None]:
    size = next((item.attrib for item in sensor.iter("resolution")), {})
    if not all(size.get(side, "").strip().isdecimal() for side in ("width", "height")):
        raise ValueError(f"the <resolution> of sensor {sensor.get('id')} needs a width and a height")
    width, height, kind = int(size["width"]), int(size["height"]), sensor.get("type")
    if kind == "spherical":
        return Lens.panorama(width, height), None
    if kind != "frame":
        raise ValueError(f"the sensor type {kind} is not supported")
    found = sensor.findall("calibration[@class='adjusted']") or sensor.findall("calibration")
    given = [(part, item.tag) for part in found[:1] for item in part if (item.text or "").strip()]
    values = {tag: float(numbers(part, tag, 1)[0]) for part, tag in given}
    if unsupported := [key for key in ("k4", "b2", "skew", "p3", "p4") if values.get(key)]:
        raise ValueError(f"the lens term {unsupported[0]} is not supported; align the photos without it")
    cx, cy = values.get("cx", 0), values.get("cy", 0)
    if "fx" in values and "f" not in values:
        # Older versions give two focal lengths, OpenCV's tangential terms, and a centre that counts from the corner.
        fx, fy, from_corner = values["fx"], values.get("fy", values["fx"]), cx > width / 4
    else:
        fx, fy, from_corner = values["f"] + values.get("b1", 0), values["f"], False
        values |= {"p1": values.get("p2", 0), "p2": values.get("p1", 0)}
    centre = (cx, cy) if from_corner else (width / 2 + cx, height / 2 + cy)
    return Lens("pinhole", width, height, fx, fy, *centre), Distortion.named(values, fisheye=False)
