"""Fit a public dataset under its paper's protocol, and print our row beside the published ones.

    python -m benchmarks.reproduce n3dv|360roam|ricoh360 DATASET WORK [--effort paper] [--train-options="..."]

DATASET is one scene, or a folder of scenes. The same command again goes on where it stopped.
"""

import json
import shlex
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro

from dataparsers.files.paths import entries
from dataparsers.layouts import LAYOUTS
from dataparsers.reading import read_capture
from splatcore.errors import InputError, plain_errors
from splatcore.train.options import Effort

Name = Literal["n3dv", "360roam", "ricoh360"]
N3DV_FRAMES = 300


@dataclass(frozen=True)
class Protocol:
    size: tuple[int, int]
    published: dict[str, float]
    """PSNR over all the dataset's scenes."""


PROTOCOLS: dict[Name, Protocol] = {
    "n3dv": Protocol((1352, 1014), {"PackUV (Rai et al.)": 32.81}),
    "360roam": Protocol((2048, 1024), {"PaD-GS (Xu and Dong)": 26.02, "SPaGS (in Xu and Dong)": 24.90}),
    "ricoh360": Protocol((1920, 960), {"PaD-GS (Xu and Dong)": 26.54, "SPaGS (in Xu and Dong)": 26.20}),
}


def call(program: str, *arguments: object, keep: bool = False) -> str:
    """Returns the output if asked to keep it."""
    line = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    print(shlex.join([program, *line[1:]]), file=sys.stderr, flush=True)
    done = subprocess.run(line, stdout=subprocess.PIPE if keep else sys.stderr, text=True)
    if done.returncode:
        raise InputError(f"{program} failed.")
    return done.stdout


def reading(name: Name, scene: Path) -> tuple[list[object], list[str]]:
    """The dataparser's options for the protocol, and the ways in which this scene cannot follow it."""
    layout, wanted = "llff" if name == "n3dv" else None, PROTOCOLS[name].size
    capture = read_capture(scene, layout=layout)
    (width, height), held_out = capture.views[0].media.size, [v.name for v in capture.views if v.split == "test"]
    if not held_out or (name == "n3dv" and held_out != ["cam00"]):
        raise InputError(f"{scene} must hold out {'cam00 alone' if name == 'n3dv' else 'the dataset’s test views'}.")
    factor = max(1, width / wanted[0])
    size = (round(width / factor), round(height / factor))
    departures = [f"{size[0]}×{size[1]} pixels"] * (size != wanted)
    if name != "n3dv":
        return ["padgs-data", "--downscale-factor", factor], departures
    departures += [f"{capture.frame_count} frames"] * (capture.frame_count < N3DV_FRAMES)
    return ["packuv-data", "--layout", layout, "--downscale-factor", factor, "--frames", f":{N3DV_FRAMES}"], departures


def scored(name: Name, scene: Path, work: Path, options: list[object], lpips: bool) -> dict[str, float]:
    method = "packuv" if name == "n3dv" else "padgs"
    run = work / scene.name / method / name
    # With a run there, this resumes it, does nothing if it is finished, and refuses other options.
    place = ["--output-dir", work, "--experiment-name", scene.name, "--timestamp", name]
    place = ["--load-dir", run] if (run / "config.yml").exists() else place
    call("ns-train", method, "--data", scene, *place, "--vis", "tensorboard", "--steps-per-eval-image", 0, *options)
    report = json.loads((run / "report.json").read_text())
    if name == "n3dv":
        call("ns-eval", "--load-config", run / "config.yml", "--output-path", run / "scores.json")
        scores = json.loads((run / "scores.json").read_text())["results"]
        scores["MB a frame"] = (run / "scene.mkv").stat().st_size / len(report["frames"]) / 1e6
    else:
        scores = json.loads(call("padgs", "eval", run, "--protocol", name, *["--lpips"] * lpips, keep=True))
    shown = {"psnr": "PSNR", "ssim": "SSIM", "lpips": "LPIPS", "fps": "FPS", "MB a frame": "MB a frame"}
    return {label: scores[key] for key, label in shown.items() if key in scores} | {"Minutes": report["seconds"] / 60}


@plain_errors()
def main(
    name: Name, dataset: Path, work: Path, /, effort: Effort = "standard", train_options: str = "", lpips: bool = False
) -> None:
    """Print a Markdown table. The commands and their output go to standard error.

    Args:
        name: The dataset, which decides the method, the size and the scoring.
        dataset: One scene, or a folder of scenes.
        work: A folder for the runs.
        effort: paper has the authors' settings. The others have ours.
        train_options: More options for ns-train, in quotes after an equals sign.
        lpips: For panoramas. The first time, this downloads VGG16.
    """
    folders = [dataset.resolve(), *entries(dataset.resolve())]
    scenes = [folder for folder in folders if folder.is_dir() and any(layout.find(folder) for layout in LAYOUTS)]
    if not scenes:
        raise InputError(f"{dataset} is neither a scene nor a folder of scenes.")
    plans = {scene: reading(name, scene) for scene in (scenes[:1] if scenes[0] == folders[0] else scenes)}
    # Ricoh360 is scored over the whole picture, so the tripod has to be fitted.
    options = ["--effort", effort, *["--find-tripod", False] * (name == "ricoh360"), *shlex.split(train_options)]
    rows = {}
    for scene, (data, departures) in plans.items():
        label = scene.name + f" (not the protocol: {', '.join(departures)})" * bool(departures)
        rows[label] = scored(name, scene, work.resolve(), options + data, lpips)
    columns = list(rows[label])
    mean = {column: statistics.mean(row[column] for row in rows.values()) for column in columns}
    rows[f"**Ours, {effort}: measured on these {len(plans)}**"] = mean
    rows |= {f"{who}: published, on all scenes": {"PSNR": psnr} for who, psnr in PROTOCOLS[name].published.items()}
    print(f"| {name} | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for label, row in rows.items():
        print(f"| {label} | {' | '.join(format(row[c], '#.4g') if c in row else '' for c in columns)} |")


if __name__ == "__main__":
    tyro.cli(main)
