"""Time and memory at production size, and at a tenth of its pixels: a rig of 24 cameras at 4K, and 100 panoramas at 8K.

python benchmarks/production.py WORK [--only rig room] [--steps N]

Ray tracing so many pixels would take hours, so the samples are traced small and enlarged, with some grain.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import tyro
from captures import timed

from dataparsers.capture.capture import View
from dataparsers.formats.transforms_clips import Entry
from dataparsers.formats.transforms_writer import entry_of, write_calibration
from dataparsers.reading import read_capture
from dataparsers.samples import write_rig, write_room
from splatcore.process.threads import in_parallel

SIZES = {"rig": [(1216, 684), (3840, 2160)], "room": [(2432, 1216), (7680, 3840)]}
GRAIN = 6  # levels


def enlarge(small: Path, out: Path, size: tuple[int, int]) -> None:
    capture, grain = (
        read_capture(small),
        np.random.default_rng(0).integers(GRAIN, size=(*size[::-1], 3), dtype=np.uint8),
    )
    still = capture.frame_count == 1

    def write(view: View) -> Entry:
        for frame in range(capture.frame_count):
            file = out / "images" / (f"{view.name}.jpg" if still else f"{view.name}/{frame:03d}.jpg")
            file.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(file), cv2.add(cv2.resize(view.photo(frame).pixels[..., ::-1], size), grain))
        return entry_of(f"images/{view.name}{'.jpg' * still}", view.camera.resized(*size))

    write_calibration(out, in_parallel(write, capture.views), capture.points)


def main(work: Path, /, only: tuple[str, ...] = tuple(SIZES), steps: int | None = None) -> None:
    """`steps` shortens the first frame's fit, and the panoramas'."""
    for name in only:
        if not (small := work / name).exists():
            write_rig(small, frames=3, cameras=24, width=480, height=270) if name == "rig" else write_room(
                small, views=100, width=384
            )
        method, option = ("packuv", "--first-frame-steps") if name == "rig" else ("padgs", "--max-num-iterations")
        for size in SIZES[name]:
            if not (data := work / f"{name}-{size[0]}").exists():
                enlarge(small, data, size)
            options = ["--data", data, "--output-dir", work / "runs", *([option, steps] if steps else [])]
            cost = timed("train", method, *options, log=work / f"{data.name}.log")
            report = json.loads(max((work / "runs" / data.name).glob("*/*/report.json")).read_text())
            later = "".join(f"; a later frame {frame['seconds']:.1f} s" for frame in report.get("frames", [])[-1:])
            print(f"{name} at {size[0]}×{size[1]}: {cost}{later}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
