"""Every route that a user takes, as a whole process, on a small generated input and on ones ten times as large.

python -m benchmarks.routes WORK [--seed N] [--only PART ...]
"""

import json
import random
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
import tyro

from benchmarks import clocked, floors, watcher
from benchmarks.captures import measured
from benchmarks.scenes import pinhole, random_scene
from dataparsers.samples import write_rig, write_room
from splatcore.io.splat_files import write_splats
from splatcore.render.gaussians import MEANS, Gaussians

SMALL = "small"
# Two views are held out, and the first frame is not a later one.
RIG = {"frames": 6, "cameras": 10, "width": 256, "height": 144}
RIGS = {SMALL: {}, "frames": {"frames": 51}, "cameras": {"cameras": 82}, "pixels": {"width": 810, "height": 456}}
ROOM = {"views": 8, "width": 384}
ROOMS = {SMALL: {}, "cameras": {"views": 62}, "pixels": {"width": 1214}}
FILES = {SMALL: (30, 30_000), "frames": (300, 30_000), "Gaussians": (30, 300_000)}
MOVING = 6  # One Gaussian in so many changes from frame to frame.
# Importing ns-train with no plugin to load.
NERFSTUDIO = (
    "import importlib.metadata as m; m.entry_points = lambda **_: m.EntryPoints(); import nerfstudio.scripts.train"
)


class Table:
    def __init__(self, work: Path) -> None:
        self.work, self.rates = work, floors.rates()
        self.rows: dict[str, dict[str, Counter[str]]] = defaultdict(dict)

    def add(self, route: str, size: str, found: Counter[str]) -> None:
        self.rows[route][size] = found
        print(f"{route}, {size}: {self.cell(found)}", file=sys.stderr, flush=True)

    def seconds(self, *line: object) -> float:
        return measured([sys.executable, *line], self.work / "log")[0]

    def stages(self, *command: object) -> dict[str, Counter[str]]:
        whole = self.seconds("-m", "benchmarks.clocked", self.work / "stages.json", *command)
        stages = {name: Counter(part) for name, part in json.loads((self.work / "stages.json").read_text()).items()}
        stages["command"]["busy"], stages["command"]["seconds"] = stages["command"]["seconds"], whole
        return stages

    def run(self, route: str, size: str, *command: object) -> dict[str, Counter[str]]:
        """Adds the whole process, and returns its stages."""
        self.add(route, size, (stages := self.stages(*command))["command"])
        return stages

    def view(self, route: str, size: str, program: str, *arguments: object) -> None:
        line = [Path(sys.executable).with_name(program), *map(str, arguments)]
        with (self.work / "log").open("w") as log, subprocess.Popen(line, stdout=log, stderr=log) as server:
            try:
                pace = watcher.seconds_a_picture(watcher.port_of(server))
                self.add(route, size, Counter(seconds=pace, memory=clocked.peak_memory(server.pid)))
            finally:
                server.kill()

    def cell(self, found: Counter[str]) -> str:
        seconds = f"{found['seconds']:.1f}" if found["seconds"] >= 1 else f"{found['seconds']:.2g}"
        return seconds + f" ({found['memory'] / 2**30:.1f})" * bool(found["memory"])

    def show(self) -> None:
        """Growth and the gap to the floor leave out the time that importing nerfstudio takes."""
        sizes = [SMALL, "frames", "cameras", "pixels", "Gaussians"]
        print("| Seconds (GiB) | Small |", *(f"10 × {size} |" for size in sizes[1:]), "Most growth | Over its floor |")
        print("|---|" + "---|" * (len(sizes) + 2))
        for route, row in self.rows.items():
            busy = {size: found["busy"] or found["seconds"] for size, found in row.items()}
            growth = [seconds / busy[SMALL] for size, seconds in busy.items() if size != SMALL]
            least = {size: floors.floor(found, self.rates) for size, found in row.items()}
            heaviest = max(least, key=least.__getitem__)
            cells = [self.cell(row[size]) if size in row else "" for size in sizes]
            cells += [
                f"{max(growth):.1f}×" if growth else "",
                f"{busy[heaviest] / least[heaviest]:.1f}×" if least[heaviest] else "",
            ]
            print(f"| {route} | {' | '.join(cells)} |")


def start(table: Table, seed: int) -> None:
    for program in ("packuv", "padgs"):
        table.add(
            f"`{program} --help`",
            SMALL,
            Counter(seconds=table.seconds(Path(sys.executable).with_name(program), "--help")),
        )
    table.add(
        "Importing nerfstudio",
        SMALL,
        Counter(seconds=table.seconds("-c", f"{NERFSTUDIO}; import os; os._exit(0)")),
    )


def fit_and_use(table: Table, method: str, size: str, capture: Path, options: list[object]) -> Path:
    run = table.work / "runs" / capture.name / method / "run"
    table.run(f"`{method} inspect`", size, method, "inspect", capture)
    place = ["--data", capture, "--output-dir", table.work / "runs", "--timestamp", "run"]
    stages = table.run(f"`ns-train {method}`", size, "ns-train", method, *place, *options)
    for name in ("start-up", *clocked.STAGES[method]):
        table.add(f"{method}: {name}", size, stages[name])
    config = ["--load-config", run / "config.yml"]
    table.run(f"`ns-eval`, {method}", size, "ns-eval", *config, "--output-path", run / "scores.json")
    table.run(f"`ns-render dataset`, {method}", size, "ns-render", "dataset", *config, "--output-path", run / "renders")
    if size in (SMALL, "pixels"):  # The scene grows with the pixels.
        table.run(f"`ns-export`, {method}", size, "ns-export", "gaussian-splat", *config, "--output-dir", run)
    return run


def made(folder: Path, write: Callable[..., None], seed: int, **options: int) -> Path:
    if not folder.exists():
        write(folder, seed=seed, **options)
    return folder


def video(table: Table, seed: int) -> None:
    for size, larger in RIGS.items():
        capture = made(table.work / f"rig-{size}", write_rig, seed, **RIG | larger)
        run = fit_and_use(table, "packuv", size, capture, ["--first-frame-steps", 400, "--frame-steps", 40])
        viewer = ["--load-config", run / "config.yml", "--viewer.websocket-host", "127.0.0.1"]
        table.view("`ns-viewer`: a picture", size, "ns-viewer", *viewer)


def panoramas(table: Table, seed: int) -> None:
    for size, larger in ROOMS.items():
        capture = made(table.work / f"room-{size}", write_room, seed, **ROOM | larger)
        run = fit_and_use(table, "padgs", size, capture, ["--max-num-iterations", 400])
        if size in (SMALL, "pixels"):
            table.run("`padgs export`", size, "padgs", "export", run, run / "baked.ply")


def prepare(table: Table, seed: int) -> None:
    for size, larger in RIGS.items():
        videos = made(table.work / f"rig-{size}", write_rig, seed, **RIG | larger) / "videos"
        table.run("`packuv prepare`", size, "packuv", "prepare", videos, table.work / f"solved-rig-{size}")
    for size, larger in ROOMS.items():
        images = made(table.work / f"room-{size}", write_room, seed, **ROOM | larger) / "images"
        table.run("`padgs prepare`", size, "padgs", "prepare", images, table.work / f"solved-room-{size}")


def files(table: Table, seed: int) -> None:
    torch.manual_seed(seed)
    for size, (frames, count) in FILES.items():
        (folder := table.work / f"splats-{size}").mkdir()
        rows, scene = random_scene(count, 0, pinhole(640, 360)), folder / "scene.mkv"
        for frame in range(frames):
            rows[::MOVING, MEANS] += 0.003 * torch.randn(len(rows[::MOVING]), 3)
            write_splats(folder / f"{frame}.ply", Gaussians(rows))
        table.run("`packuv import`", size, "packuv", "import", folder, scene)
        table.run("`packuv info`", size, "packuv", "info", scene)
        table.run("`packuv transcode`", size, "packuv", "transcode", scene, folder / "lossy.mkv", "--loss", 1)
        table.run("`packuv export`", size, "packuv", "export", scene, folder / "exported")
        stages = table.stages("read", scene)
        table.add("Decoding every frame", size, stages["decode"])
        table.add("Opening and one seek", size, stages["seek"])
        table.run("`packuv publish`", size, "packuv", "publish", scene, folder / "site")


PARTS = {part.__name__: part for part in (start, video, panoramas, prepare, files)}


def main(work: Path, /, seed: int | None = None, only: tuple[str, ...] = (*PARTS,)) -> None:
    """Print a Markdown table. Run it twice on a new install: the first run also compiles the kernels.

    Args:
        work: A new folder. It takes about 3 GB.
        seed: For the generated scenes. By default, a fresh one.
        only: Some of start, video, panoramas, prepare and files.
    """
    work.mkdir(parents=True)
    seed, table = random.randrange(10**6) if seed is None else seed, Table(work.resolve())
    for name in only:
        PARTS[name](table, seed)
    rates = table.rates
    print(
        f"Seed {seed}. A pair takes {1e9 * rates['forward']:.1f} ns forward and {1e9 * rates['backward']:.1f} back; "
        f"memory moves {1e-9 / rates['bytes']:.0f} GB/s; matrices reach {2e-9 / rates['products']:.0f} GFLOPS.\n"
    )
    table.show()


if __name__ == "__main__":
    tyro.cli(main)
