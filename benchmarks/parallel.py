"""`packuv fit` against `ns-train`, and against itself on one worker.

python benchmarks/parallel.py compare SEQUENTIAL_RUN PARALLEL_RUN CAPTURE
python benchmarks/parallel.py scale FOLDER
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import tyro
from scoring import picture, score, summary, views

from dataparsers.reading import read_capture
from dataparsers.samples import write_rig
from packuv_ns.core.parallel.blending import BLENDED_FRAMES
from packuv_ns.core.scene_file import SceneFile


def peaks(run: Path) -> list[int]:
    return [
        frame["index"]
        for frame in json.loads((run / "report.json").read_text())["frames"]
        if frame["cause"] == "flow peak"
    ]


def compare(sequential: Path, parallel: Path, data: Path, /) -> None:
    """A frame's jump is the rendered change from the frame before, less the true change, on the held-out views."""
    test = views(read_capture(data), "test")
    around = [index for peak in peaks(parallel) for index in range(peak - BLENDED_FRAMES - 1, peak + 2)]
    print(f"Segments end at {peaks(parallel)}. Jumps, mean absolute and RMS of 255, at {around}")
    for name, run in {"sequential": sequential, "parallel": parallel}.items():
        with SceneFile(run / "scene.mkv") as scene:

            def errors(index: int, scene: SceneFile = scene) -> np.ndarray:
                frame = scene[index - scene.first_frame]
                return np.concatenate(
                    [picture(frame, view, scene.near) - view.photo(index).pixels.astype(float) for view in test], None
                )

            found = summary(
                [score(frame, scene.near, test, index) for index, frame in enumerate(scene, scene.first_frame)]
            )
            print(f"{name}: {found}; {(run / 'scene.mkv').stat().st_size / len(scene) / 1e6:.3f} MB a frame")
            jumps = (errors(index - 1) - errors(index) for index in around if index < scene.first_frame + len(scene))
            print(*(f"{np.abs(jump).mean():.2f}/{jump.std():.2f}" for jump in jumps), flush=True)


def scale(folder: Path, /, frames: int = 400, width: int = 192, frame_steps: int = 60) -> None:
    """The time for the frames after the first, on one and on two one-core workers."""
    capture, seconds = folder / f"rig-{frames}-{width}", []
    if not capture.exists():
        write_rig(capture, frames=frames, width=width, height=width * 9 // 16, seed=11)
    for workers in (1, 2):
        shutil.rmtree(run := folder / f"workers-{workers}", ignore_errors=True)
        options = ["--workers", workers, "--threads", 1, "--first-frame-steps", 500, "--frame-steps", frame_steps]
        line = [Path(sys.executable).with_name("packuv"), "fit", capture, run, *options]
        with subprocess.Popen([*map(str, line)], stdout=subprocess.PIPE, text=True) as process:
            marks = [time.perf_counter() for text in process.stdout or () if "frames are in" in text]
        if process.returncode:
            sys.exit("packuv fit failed.")
        seconds.append(marks[-1] - marks[0])
        print(
            f"{workers} workers: {len(list(run.glob('segments/0*.mkv')))} segments in {seconds[-1]:.1f} s", flush=True
        )
    print(f"Two are {seconds[0] / seconds[1]:.2f} times as fast.")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"compare": compare, "scale": scale})
