"""Fit real captures through `ns-train`, timing the whole process, and score them with `ns-eval`.

python benchmarks/captures.py DATA [--only NAME ...]

DATA holds the folders that docs/benchmarks.md describes.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from resource import struct_rusage

import tyro

CASES = {
    "steak-short": ("packuv", "steak", "--first-frame-steps 200"),
    "steak": ("packuv", "steak", ""),
    "basketball-short": ("packuv", "basketball", "--first-frame-steps 400 packuv-data --frames 0:4"),
    "basketball-frames": ("packuv", "basketball", "packuv-data --frames 0:20"),
    "basketball": ("packuv", "basketball", ""),
    "garden": ("packuv", "garden", ""),
    "smoke": ("packuv", "smoke", ""),
    "garden-standard": ("packuv", "garden", "--effort standard"),
    "steak-standard": ("packuv", "steak", "--effort standard"),
    "basketball-standard": ("packuv", "basketball", "--effort standard"),
    "flat-short": ("padgs", "flat", "--max-num-iterations 300 padgs-data --downscale-factor 2"),
    "flat": ("padgs", "flat", "padgs-data --downscale-factor 2"),
    "flat-decoder": ("padgs", "flat", "--dagd True padgs-data --downscale-factor 2"),
    "classroom": ("padgs", "classroom", ""),
}


def measured(line: list[object], log: Path) -> tuple[float, struct_rusage]:
    """The seconds that a whole process takes, and what it uses."""
    with log.open("w") as output:
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen([*map(str, line)], stdout=output, stderr=output).pid, 0)
    if status:
        sys.exit(f"{line} failed:\n{log.read_text()[-3000:]}")
    return time.perf_counter() - start, usage


def cost(name: str, line: list[object], log: Path) -> str:
    wall, usage = measured(line, log)
    return f"{name} {wall:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU s, {usage.ru_maxrss / 2**20:.2f} GiB"


def timed(program: str, *arguments: object, log: Path) -> str:
    return cost(f"ns-{program}", [sys.executable, "-m", f"nerfstudio.scripts.{program}", *arguments], log)


def main(data: Path, /, only: tuple[str, ...] = tuple(CASES), output: Path = Path("outputs")) -> None:
    """Run it twice on a new install: the first run of each method also compiles the kernels."""
    output.mkdir(parents=True, exist_ok=True)
    for name in only:
        method, capture, options = CASES[name]
        run, log = output / capture / method / name, output / f"{name}.log"
        shutil.rmtree(run, ignore_errors=True)
        place = ["--data", data / capture, "--output-dir", output, "--timestamp", name]
        place += [] if "--effort" in options else ["--effort", "draft"]
        parts = [timed("train", method, *place, *options.split(), log=log)]
        parts += [timed("eval", "--load-config", run / "config.yml", "--output-path", run / "scores.json", log=log)]
        scores = json.loads((run / "scores.json").read_text())["results"]
        parts += [f"{key} {scores[key]:.3f}" for key in ("psnr", "psnr_moving", "ssim") if key in scores]
        if later := json.loads((run / "report.json").read_text()).get("frames", [])[1:]:
            seconds, size = (statistics.mean(frame[key] for frame in later) for key in ("seconds", "bytes"))
            parts += [f"later frames {seconds:.1f} s and {size / 1e6:.3f} MB"]
        print(f"{name}: {'; '.join(parts)}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
