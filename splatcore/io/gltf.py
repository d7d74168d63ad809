"""Binary glTF with `KHR_gaussian_splatting`."""

import json
import math
import struct

import numpy as np
import torch

from splatcore.render.gaussians import Gaussians
from splatcore.render.rigid import in_axes

EXTENSION = "KHR_gaussian_splatting"
FROM_PLY_AXES = np.diag([-1.0, -1, 1])  # glTF's are left, up and forward.
KINDS = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}
POINTS, FLOAT, ARRAY_BUFFER = 0, 5126, 34962


def glb_bytes(gaussians: Gaussians) -> bytes:
    """Return a file with one primitive of points, which a viewer without the extension shows in their colours."""
    turned = in_axes(gaussians, FROM_PLY_AXES)
    parts = {
        "POSITION": turned.means,
        "COLOR_0": torch.column_stack([turned.colours.clamp(0, 1) ** 2.2, turned.opacities]),
        f"{EXTENSION}:ROTATION": torch.nn.functional.normalize(turned.quats).roll(-1, 1),
        f"{EXTENSION}:SCALE": turned.log_scales.exp(),
        f"{EXTENSION}:OPACITY": turned.opacities[:, None],
    }
    for index, term in enumerate(turned.sh.unbind(1)):
        degree = math.isqrt(index)
        parts[f"{EXTENSION}:SH_DEGREE_{degree}_COEF_{index - degree**2}"] = term

    accessors: list[dict[str, object]] = []
    views, data = [], bytearray()
    for index, values in enumerate(part.numpy().astype("<f4") for part in parts.values()):
        views.append({"buffer": 0, "byteOffset": len(data), "byteLength": values.nbytes, "target": ARRAY_BUFFER})
        accessors.append(
            {"bufferView": index, "componentType": FLOAT, "count": len(values), "type": KINDS[values.shape[1]]}
        )
        data += values.tobytes()
    accessors[0]["min"], accessors[0]["max"] = (bound.tolist() for bound in turned.means.aminmax(dim=0))
    primitive = {
        "attributes": {name: index for index, name in enumerate(parts)},
        "mode": POINTS,
        "extensions": {EXTENSION: {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}},
    }
    tree = {"asset": {"version": "2.0"}, "extensionsUsed": [EXTENSION], "scene": 0, "scenes": [{"nodes": [0]}]}
    tree |= {"nodes": [{"mesh": 0}], "meshes": [{"primitives": [primitive]}]}
    tree |= {"accessors": accessors, "bufferViews": views, "buffers": [{"byteLength": len(data)}]}
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
