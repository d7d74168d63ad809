"""Whether memory, time or the scene grow with a clip: `python benchmarks/long_clip.py FOLDER`.

Generates a rig in FOLDER, unless it is there, and runs `ns-train` on a tenth of it and on the whole.
"""

import contextlib
import json
import shutil
import statistics
import threading
from pathlib import Path

import psutil
import tyro
from captures import timed
from scene_file import speed

from dataparsers.samples import write_rig

PARTS = 10


def watch_open_files(counts: list[int], done: threading.Event) -> None:
    while not done.wait(1):
        with contextlib.suppress(psutil.Error):
            counts += [child.num_fds() for child in psutil.Process().children()[:1]]


def main(
    folder: Path,
    /,
    frames: int = 600,
    width: int = 576,
    cameras: int = 14,
    first_frame_steps: int = 600,
    frame_steps: int = 36,
) -> None:
    capture = folder / f"rig-{frames}-{width}-{cameras}"
    if not capture.exists():
        write_rig(capture, frames=frames, cameras=cameras, width=width, height=width * 9 // 16, seed=7)
    for count in (frames // PARTS, frames):
        run = folder / capture.name.replace("rig", "runs") / "packuv" / str(count)
        shutil.rmtree(run, ignore_errors=True)
        place = [
            "--data",
            capture,
            "--output-dir",
            folder,
            "--experiment-name",
            run.parents[1].name,
            "--timestamp",
            count,
        ]
        steps = ["--first-frame-steps", first_frame_steps, "--frame-steps", frame_steps]
        clip, files, done = ["packuv-data", "--frames", f":{count}"], list[int](), threading.Event()
        threading.Thread(target=watch_open_files, args=(files, done), daemon=True).start()
        cost = timed("train", "packuv", *place, *steps, *clip, log=folder / "log")
        done.set()
        print(f"{count} frames: {cost}; at most {max(files)} open files; {speed(run / 'scene.mkv')}", flush=True)
    later = json.loads((run / "report.json").read_text())["frames"][1:]
    for key, form in {"gaussians": ".0f", "dynamic": ".0f", "seconds": ".3f", "psnr": ".1f", "bytes": ".0f"}.items():
        parts = (later[part * len(later) // PARTS : (part + 1) * len(later) // PARTS] for part in range(PARTS))
        print(f"{key}, by tenths:", *(format(statistics.mean(frame[key] for frame in part), form) for part in parts))


if __name__ == "__main__":
    tyro.cli(main)
