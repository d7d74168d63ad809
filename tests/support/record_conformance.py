"""Writes the files of docs/conformance into a new folder: `python -m tests.support.record_conformance FOLDER`."""

import json
import sys
from pathlib import Path

import numpy as np

from packuv_ns.core.uv.atlas import Packing
from packuv_ns.core.uv.grid import UVGrid
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.render.rasterizer import render
from tests.support.atlases import packing_for, travelling, write

FRAMES = (0, 1, 29, 30, 31)


def main(folder):
    folder.mkdir()
    packing = Packing(packing_for(1).quantizer, UVGrid(*[list(range(0, 65536, 8192))] * 2, 3))
    frames = travelling(packing, 32, 8)
    for version, codec in ((1, "plain"), (2, "ffv1"), (3, "ffv1")):
        write(folder / f"version-{version}.mkv", packing, frames, codec, version=version).with_suffix(
            ".mkv.json"
        ).unlink()
    write(folder / "version-3.webm", packing, frames, "vp9").with_suffix(".webm.json").unlink()
    expected = {}
    for index in FRAMES:
        found = {name: part.tolist() for name, part in vars(frames[index]).items()}
        expected[index] = found | {"gaussians": packing.unpack(frames[index]).rows.double().round(decimals=6).tolist()}
    camera = {"width": 16, "height": 12, "fx": 24, "fy": 24, "cx": 8, "cy": 6}
    pose = {"rotation": np.eye(3).tolist(), "translation": [0, 0, 6]}
    seen = Camera(Lens("pinhole", **camera), *map(np.array, pose.values()))
    picture = render(packing.unpack(frames[-1]), seen, 0.1).pixels().tolist()
    content = {"frames": expected, "camera": camera | pose, "picture": picture}
    (folder / "expected.json").write_text(json.dumps(content) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
