"""Stopping `ns-train` in every way, and resuming it to the same result."""

import json
import random
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
import warnings

import pytest
import torch

import padgs_ns
from dataparsers.samples import write_rig
from packuv_ns.core.scene_file import SceneFile
from splatcore.io.storage import owning
from splatcore.ns import run as run_module
from splatcore.train.targets import Target
from tests.support.commands import call, evaluate, train

FRAMES = 36
OPTIONS = {
    "packuv": ["--first-frame-steps", 40, "--frame-steps", 5],
    "padgs": ["--max-num-iterations", 120, "--dagd", True, "padgs-data", "--downscale-factor", 4],
}
both_methods = pytest.mark.parametrize("method", OPTIONS)


@pytest.fixture(scope="module")
def captures(room, tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures") / "small rig"
    write_rig(folder, frames=FRAMES, cameras=7, width=64, height=36)
    return {"packuv": folder, "padgs": room}


@pytest.fixture(scope="module")
def unbroken(captures, tmp_path_factory):
    return {
        method: train(method, captures[method], tmp_path_factory.mktemp("run"), *OPTIONS[method]) for method in OPTIONS
    }


def run_folder(method, captures, folder):
    return folder / "outputs" / captures[method].name / method / "run"


def assert_same(run, expected):
    """To the last bit, but for the times."""
    assert not list(run.rglob(".*partial*"))
    reports = [json.loads((folder / "report.json").read_text()) for folder in (run, expected)]
    for part in [*reports, *(frame for report in reports for frame in report.get("frames", []))]:
        del part["seconds"]
    assert reports[0] == reports[1]
    if (expected / "scene.mkv").exists():
        assert (run / "scene.mkv").read_bytes() == (expected / "scene.mkv").read_bytes()
    ours, theirs = (torch.load(max(folder.glob("nerfstudio_models/*")))["pipeline"] for folder in (run, expected))
    torch.testing.assert_close(ours, theirs, atol=0, rtol=0)


def at_steps(monkeypatch, steps, action):
    """Counts the losses computed from now on, across runs."""
    loss, count = Target.loss, iter(range(10**9))

    def counted(*call, **options):
        value = loss(*call, **options)
        return action(value) if next(count) in steps else value

    monkeypatch.setattr(Target, "loss", counted)


@both_methods
def test_ctrl_c_and_sigterm_stop_cleanly_and_the_printed_command_resumes(
    method, captures, unbroken, tmp_path, monkeypatch, capsys
):
    numbers, run = [signal.SIGINT, signal.SIGTERM, signal.SIGINT], run_folder(method, captures, tmp_path)
    steps = (21, 62, 215) if method == "packuv" else (21, 112, 130)  # Growing, averaging and baking.
    at_steps(monkeypatch, steps, lambda loss: signal.raise_signal(numbers.pop()) or loss)
    with pytest.raises(SystemExit, match="130"):
        train(method, captures[method], tmp_path, *OPTIONS[method])
    for status in ("143", "130"):
        (command,) = [line for line in capsys.readouterr().err.splitlines() if "To resume: " in line]
        with pytest.raises(SystemExit, match=status):
            call(*shlex.split(command.partition("resume: ")[2]))
    call("ns-train", method, "--load-dir", run / "nerfstudio_models")
    assert_same(run, unbroken[method])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_plain_panoramas_resume_exactly_while_they_grow_and_gain_harmonics(room, tmp_path):
    options = {"max_num_iterations": 120, "downscale_factor": 4, "check_pictures": False}

    def stop(progress):
        if progress.step in (30, 48, 66, 110):
            raise KeyboardInterrupt

    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            padgs_ns.fit(room, tmp_path / "stopped", resume=True, progress=stop, **options)
    assert_same(*(padgs_ns.fit(room, tmp_path / name, resume=True, **options) for name in ("stopped", "unbroken")))


KILLED = """
from nerfstudio.scripts.train import entrypoint
from splatcore.ns import run as run_module
run_module.SAVE_INTERVAL = 0.02  # So that much of the time goes into writing.
entrypoint()
"""


@both_methods
def test_a_killed_run_plays_and_resumes(method, captures, unbroken, tmp_path):
    run, seed = run_folder(method, captures, tmp_path), random.Random(0)
    line = [method, "--data", captures[method], "--vis", "tensorboard", "--timestamp", "run", *OPTIONS[method]]
    process = subprocess.Popen([sys.executable, "-c", KILLED, *map(str, line)], cwd=tmp_path, stdout=subprocess.DEVNULL)
    copies, marks = [], [*sorted(seed.sample(range(1, 80), 2)), 90]
    try:
        for mark in marks:
            while process.poll() is None and max(map(step_of, run.glob("nerfstudio_models/*")), default=0) < mark:
                time.sleep(seed.random() / 100)
            process.send_signal(signal.SIGSTOP)  # The files are then just as a kill would leave them.
            time.sleep(0.05)
            copies.append(shutil.copytree(run, tmp_path / f"at {mark}"))
            process.send_signal(signal.SIGCONT)
    finally:
        process.kill()
    assert process.wait() == -signal.SIGKILL
    with warnings.catch_warnings(action="ignore"):
        if method == "packuv":
            scene, whole = SceneFile(run / "scene.mkv"), SceneFile(unbroken[method] / "scene.mkv")
            assert len(scene) > 2 and torch.equal(scene[-1].rows, whole[len(scene) - 1].rows)
    for folder in (*copies[:2], run):
        call("ns-train", method, "--load-dir", folder)
        assert_same(folder, unbroken[method])


def step_of(checkpoint):
    return int(checkpoint.stem.removeprefix("step-"))


@both_methods
def test_a_full_disk_is_named_and_the_run_resumes(method, captures, unbroken, tmp_path, monkeypatch):
    limits, run = resource.getrlimit(resource.RLIMIT_FSIZE), run_folder(method, captures, tmp_path)
    monkeypatch.setattr(run_module, "SAVE_INTERVAL", 0.1)
    at_steps(monkeypatch, [70], lambda loss: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1])) or loss)
    try:
        with pytest.raises(SystemExit, match=r"\AError: .* cannot be written: File too large.*--load-dir.*\Z"):
            train(method, captures[method], tmp_path, *OPTIONS[method])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    call("ns-train", method, "--load-dir", run)
    assert_same(run, unbroken[method])


@pytest.mark.parametrize(("method", "step"), [("packuv", 15), ("packuv", 70), ("padgs", 15)])
def test_a_loss_that_is_not_a_number_is_never_stored(method, step, captures, unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr(run_module, "SAVE_INTERVAL", 0.05)
    at_steps(monkeypatch, [step], lambda loss: loss * torch.nan)
    with pytest.raises(SystemExit, match="diverged"):
        train(method, captures[method], tmp_path, *OPTIONS[method])
    call("ns-train", method, "--load-dir", run_folder(method, captures, tmp_path))
    assert_same(run_folder(method, captures, tmp_path), unbroken[method])


def test_a_finished_run_is_extended_and_its_checkpoint_does_not_grow(captures, unbroken, tmp_path):
    short = train("packuv", captures["packuv"], tmp_path, *OPTIONS["packuv"], "packuv-data", "--frames", ":12")
    before, place = (short / "scene.mkv").read_bytes(), ["--output-dir", tmp_path / "outputs", "--timestamp", "longer"]
    call("ns-train", "packuv", "--load-dir", short, *place, "packuv-data", "--frames", "0:")
    longer = short.with_name("longer")
    assert_same(longer, unbroken["packuv"])
    assert (short / "scene.mkv").read_bytes() == before
    assert (longer / "resume.pt").stat().st_size < 1.2 * (short / "resume.pt").stat().st_size
    assert evaluate(longer, tmp_path)["psnr"] == evaluate(unbroken["packuv"], tmp_path)["psnr"]


def test_a_run_is_not_resumed_with_other_settings_or_data_or_twice_at_once(captures, unbroken, tmp_path):
    run = shutil.copytree(unbroken["packuv"], tmp_path / "run")
    write_rig(tmp_path / "other", frames=FRAMES, cameras=7, width=64, height=36, story="leave")
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    cases = {
        ("packuv", "--frame-steps", 6): "started with frame-steps 5, not 6",
        ("packuv", "packuv-data", "--downscale-factor", 2): "downscale-factor",
        ("packuv", "packuv-data", "--frames", "0:5"): "can only extend",
        ("packuv", "--data", tmp_path / "other"): "not those that this run was fitted to",
        ("padgs",): "not a run of padgs",
    }
    for (method, *options), cause in cases.items():
        with pytest.raises(SystemExit, match=cause):
            call("ns-train", method, "--load-dir", run, *options)
    with owning(run), pytest.raises(SystemExit, match="Another run is writing"):
        call("ns-train", "packuv", "--load-dir", run)
    assert {path: path.read_bytes() for path in before} == before
