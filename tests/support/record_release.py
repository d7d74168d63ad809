"""Record tiny runs with the installed release, and the pictures that it draws of them.

    python -m tests.support.record_release tests/released/COMMIT

Run it in that release's own checkout and environment. Each run's `config.yml` has FOLDER in place of the folder's path.
"""

import contextlib
import itertools
import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import trimesh

from dataparsers.samples import write_rig, write_room
from splatcore.train.targets import Target
from tests.support.commands import call, evaluate
from tests.support.releases import CAPTURES, pictures_of, run_folder, save_pictures

PACKUV = ["packuv", "--first-frame-steps", 120, "--frame-steps", 10]
PADGS = ["padgs", "--max-num-iterations", 40]
POINTS = 120  # Few, so that the files are small.
# Each run's arguments, and the step at which Ctrl-C stops it.
RUNS = {
    "packuv-finished": (PACKUV, None),
    "packuv-plain-finished": ([*PACKUV, "--codec", "plain"], None),
    "packuv-stopped-in-the-first-frame": (PACKUV, 60),
    "packuv-stopped": (PACKUV, 145),
    "packuv-plain-stopped": ([*PACKUV, "--codec", "plain"], 145),
    "padgs-finished": (PADGS, None),
    "padgs-stopped": (PADGS, 37),
    "padgs-plain-stopped": ([*PADGS, "--dagd", False], 20),
}


def fit(folder, name, method, *options, stop_at):
    loss, steps = Target.loss, itertools.count()

    def stopping(*arguments):
        if next(steps) == stop_at:
            signal.raise_signal(signal.SIGINT)
        return loss(*arguments)

    place = ["--data", folder / CAPTURES[method], "--output-dir", folder / "outputs", "--timestamp", name]
    with mock.patch.object(Target, "loss", stopping), contextlib.suppress(SystemExit):
        call("ns-train", method, *place, *options)


def main(out, scratch):
    folder, scores = scratch / "release", {}
    write_rig(folder / "rig", frames=5, cameras=7, width=64, height=36)
    write_room(folder / "room", views=5, width=40)
    points = trimesh.load(folder / "room/points.ply")
    trimesh.PointCloud(points.vertices[:POINTS], points.colors[:POINTS]).export(folder / "room/points.ply")
    for name, (arguments, stop_at) in RUNS.items():
        fit(folder, name, *arguments, stop_at=stop_at)
    shutil.copytree(folder, out, ignore=shutil.ignore_patterns(".lock", "viewer_log_filename.txt"))
    for config in out.rglob("config.yml"):
        config.write_text(config.read_text().replace(str(folder), "FOLDER"))
    for name, (_, stop_at) in RUNS.items():
        run, pictures = run_folder(folder, name), out / "pictures" / name
        if "first-frame" not in name:  # It has no frame to draw yet.
            save_pictures(pictures_of(run, scratch / name / "stored"), pictures / "stored")
        if stop_at is not None:
            call("ns-train", name.split("-")[0], "--load-dir", run)
            save_pictures(pictures_of(run, scratch / name / "resumed"), pictures / "resumed")
        scores[name] = round(evaluate(run, scratch)["psnr"], 3)
    (out / "psnr.json").write_text(json.dumps(scores, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(temporary))
