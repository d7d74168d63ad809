"""Metashape's exported cameras: one XML file, and perhaps a PLY that is already in the world's units."""

from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np

from dataparsers.capture.calibration import Calibration, camera_to_world, rigid_pose, still_views
from dataparsers.capture.distortion import Distortion
from dataparsers.capture.points import first_ply
from dataparsers.files.matching import without_pose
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
    rotation = numbers(world, "rotation", "1 0 0 0 1 0 0 0 1").reshape(3, 3)
    shift, (scale,) = numbers(world, "translation", "0 0 0"), numbers(world, "scale", "1")

    sensors = {sensor.get("id"): sensor for sensor in chunk.iterfind("sensors/sensor")}
    shots = []
    for camera in kept:
        label = camera.attrib["label"]
        lens, distortion = read_lens(sensors[camera.attrib["sensor_id"]])
        pose = rotation @ rigid_pose(numbers(camera, "transform").reshape(-1, 4), label)
        pose[:, 3] = scale * pose[:, 3] + shift
        shots.append((label, camera_to_world(lens, pose, label), distortion))
    notes = without_pose([camera.get("label", "?") for camera in cameras if camera not in kept])
    clouds = [file for file in entries(root) if file.suffix.lower() == ".ply"]
    if len(clouds) > 1:
        clouds = [file for file in clouds if file.stem == marker.stem]
        notes += [f"No points are read: of several PLY files, none is named {marker.stem}.ply."] * (not clouds)
    return Calibration(marker, still_views(root, shots), first_ply(clouds), notes)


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


def numbers(element: Element, tag: str, default: str = "") -> np.ndarray:
    return np.array((element.findtext(tag) or default).split(), float)


def read_lens(sensor: Element) -> tuple[Lens, Distortion | None]:
    size = next((item.attrib for item in sensor.iter("resolution")), {})
    width, height, kind = int(size["width"]), int(size["height"]), sensor.get("type")
    if kind == "spherical":
        return Lens.panorama(width, height), None
    if kind != "frame":
        raise ValueError(f"the sensor type {kind} is not supported")
    found = sensor.findall("calibration[@class='adjusted']") or sensor.findall("calibration")
    values = {item.tag: float(item.text) for part in found[:1] for item in part if item.text and item.text.strip()}
    if unsupported := [key for key in ("k4", "b2", "p3", "p4") if values.get(key)]:
        raise ValueError(f"the lens term {unsupported[0]} is not supported; align the photos without it")
    focal, cx, cy = values["f"], width / 2 + values.get("cx", 0), height / 2 + values.get("cy", 0)
    # Metashape numbers the tangential terms the other way round from OpenCV.
    distortion = Distortion.named(values | {"p1": values.get("p2", 0), "p2": values.get("p1", 0)}, fisheye=False)
    return Lens("pinhole", width, height, focal + values.get("b1", 0), focal, cx, cy), distortion
