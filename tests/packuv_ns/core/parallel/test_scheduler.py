"""`packuv fit` on a real Ray cluster of two nodes."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

import av
import numpy as np
import psutil
import pytest

from dataparsers.record import CameraRecord
from dataparsers.samples import write_rig
from packuv_ns.core.scene_file import SceneFile
from tests.support import CHECKOUT
from tests.support.capture_writers import edit_json
from tests.support.commands import evaluate, packuv, spawn
from tests.support.disks import zero_block

FRAMES, STEPS = 125, ["--first-frame-steps", 150, "--frame-steps", 10]


def wait_for(condition, process):
    deadline = time.monotonic() + 200
    while not (found := condition()):
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            pytest.fail("The fit ended or stalled first.")
        time.sleep(0.02)
    return found


def parts(run):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in run.glob("segments/*.mkv")}


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures") / "rig"
    write_rig(folder, frames=FRAMES, cameras=7, width=64, height=36)
    return folder


@pytest.fixture(scope="module")
def fitted(capture, tmp_path_factory):
    """A run in which a worker is killed mid-segment, and the parts that were finished by then."""
    run, pipes = tmp_path_factory.mktemp("runs") / "a run", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    root, token = CHECKOUT, os.environ | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token_hex()}
    token["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Or Ray would look for a loopback cluster on the network.
    with subprocess.Popen(
        [sys.executable, "-m", "tests.support.ray_cluster"], cwd=root, env=token, text=True, **pipes
    ) as cluster:
        line = [
            Path(sys.executable).with_name("packuv"),
            "fit",
            capture,
            run,
            "--ray",
            cluster.stdout.readline().strip(),
        ]

        def writing_a_segment():
            workers = [
                child
                for child in psutil.Process(cluster.pid).children(True)
                if "fit_segment" in child.name() + " ".join(child.cmdline())
            ]
            return [child for child in workers if any(".partial" in file.path for file in child.open_files())]

        with subprocess.Popen([*map(str, line + STEPS)], env=token) as process:
            wait_for(lambda: len(parts(run)) > 1, process)
            wait_for(writing_a_segment, process)[0].kill()
            finished = parts(run)
        assert process.returncode == 0
    return run, finished


def test_killing_a_worker_costs_only_its_segment(fitted):
    run, finished = fitted
    assert finished.items() < parts(run).items()
    with SceneFile(run / "scene.mkv") as scene:
        frames = json.loads((run / "report.json").read_text())["frames"]
        assert [(frame["index"], frame["gaussians"]) for frame in frames] == [(i, len(g)) for i, g in enumerate(scene)]
        assert scene.whole and len(scene) == FRAMES
        in_order = [scene.atlas(index) for index in range(FRAMES)]
        assert all(np.array_equal(scene.atlas(index), in_order[index]) for index in range(FRAMES - 1, 0, -7))
    peaks = [frame["index"] for frame in frames if frame["cause"] in ("first", "flow peak")]
    assert len(peaks) > 2 and np.diff(peaks).min() >= 30 and np.diff(peaks).max() <= 60


def test_segments_are_joined_without_coding_them_again(fitted):
    def packets(path):
        with av.open(path) as container:
            return [bytes(packet) for packet in container.demux(video=0) if packet.size]

    folder = fitted[0] / "segments"
    joined = [packet for path in [folder / "first.mkv", *sorted(folder.glob("0*.mkv"))] for packet in packets(path)]
    assert packets(fitted[0] / "scene.mkv") == joined


def test_nerfstudio_opens_the_run(fitted, tmp_path):
    scores = evaluate(fitted[0], tmp_path)
    assert scores["psnr"] > 22 and scores["psnr_moving"] > 19


def test_the_same_command_on_a_private_ray_fits_only_what_is_missing(fitted, capture, tmp_path):
    run = shutil.copytree(fitted[0], tmp_path / "run")
    max(run.glob("segments/0*.mkv")).unlink()
    (run / "scene.mkv").write_bytes(b"")
    before = parts(run)
    result = spawn("packuv", "fit", capture, run, "--workers", 1, "--threads", 1, *STEPS, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert before.items() < parts(run).items()
    shutil.rmtree(run / "segments")
    packuv("fit", capture, run, *STEPS)
    assert (run / "scene.mkv").read_bytes() == (fitted[0] / "scene.mkv").read_bytes()
    assert not (run / "segments").exists()


def test_other_settings_data_or_folders_are_refused(fitted, capture, tmp_path):
    run = shutil.copytree(fitted[0], tmp_path / "run")
    write_rig(tmp_path / "other", frames=FRAMES, cameras=7, width=64, height=36, story="light")
    cases = {
        (capture, run, *STEPS, "--lpo", "False"): "started with lpo True",
        (capture, run, *STEPS, "--frames", ":99"): "started with frames",
        (tmp_path / "other", run, *STEPS): "not those that this run was fitted to",
        (capture, tmp_path / "other"): "neither empty nor",
        (capture, capture / "run"): "inside the capture",
        (capture, run, "--workers", 0): "at least 1",
    }
    for arguments, cause in cases.items():
        with pytest.raises(SystemExit, match=cause):
            packuv("fit", *arguments)
    assert (run / "scene.mkv").read_bytes() == (fitted[0] / "scene.mkv").read_bytes()


@pytest.mark.parametrize(
    "name", ["fit.json", "*/first.mkv", "*/0000000.mkv", "*/0000000.jsonl", "*/first.json", "*/*.pt"]
)
def test_a_damaged_file_is_named_before_ray_starts(name, fitted, capture, tmp_path):
    run = shutil.copytree(fitted[0], tmp_path / "run")
    zero_block(path := next(run.glob(name)))
    with pytest.raises(SystemExit, match=rf"\AError: .*{path.name} is .*damaged.* Put back a copy.*\Z"):
        packuv("fit", capture, run, *STEPS, "--check-pictures", False)


def test_a_run_of_earlier_readers_is_taken_up_by_its_thumbnails(fitted, capture, tmp_path, capsys):
    run, corrected = shutil.copytree(fitted[0], tmp_path / "run"), shutil.copytree(capture, tmp_path / "rig")
    edit_json(corrected / "transforms.json", lambda content: content.update(cx=32.5, cy=18.5))
    (corrected / "test.txt").unlink()
    with pytest.raises(SystemExit, match="not those that this run was fitted to"):
        packuv("fit", corrected, run, *STEPS, "--check-pictures", False)
    replace(CameraRecord.load(run / "cameras.pt"), reading=1).save(run / "cameras.pt")
    packuv("fit", corrected, run, *STEPS, "--check-pictures", False)
    assert "already finished" in capsys.readouterr().out
