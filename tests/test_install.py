"""The package as installed: beside the stock methods, and from a wheel."""

import ast
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import cv2
import pytest
import torch
import torchvision
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin
from websockets.sync.client import connect

from tests.support import CHECKOUT
from tests.support.commands import spawn

SMALL = ["padgs-data", "--downscale-factor", 4]
UNBUFFERED = {"PYTHONUNBUFFERED": "1"}


def test_stock_methods_are_listed_and_start(room, tmp_path):
    listing = spawn("ns-train", "--help", cwd=tmp_path).stdout
    assert all(name in listing for name in ("nerfacto", "splatfacto", "packuv", "padgs"))

    # nerfacto would download AlexNet for LPIPS, so give it blank weights.
    weights = tmp_path / "hub/checkpoints" / Path(torchvision.models.AlexNet_Weights.DEFAULT.url).name
    weights.parent.mkdir(parents=True)
    with torch.device("meta"):
        shapes = torchvision.models.alexnet().state_dict()
    torch.save({name: torch.zeros(1).expand(value.shape) for name, value in shapes.items()}, weights)
    options = ["--max-num-iterations", 1, "--machine.device-type", "cpu", "--vis", "tensorboard"]
    options += ["--pipeline.model.implementation", "torch", "--pipeline.datamanager.train-num-rays-per-batch", 64]
    result = spawn("ns-train", "nerfacto", "--data", room, *options, cwd=tmp_path, TORCH_HOME=str(tmp_path))
    assert result.returncode == 0, result.stderr
    assert list(tmp_path.glob("outputs/room/nerfacto/*/nerfstudio_models/*.ckpt"))


def test_a_wheel_runs_both_methods_elsewhere_with_no_compiler_and_the_other_opencv(rig, room, tmp_path):
    """Its environment borrows the libraries from this one, whose own start-up files it does not run."""
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    venv.create(folder := tmp_path / "environment", symlinks=True)
    python, site = folder / "bin/python", Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([find_uv_bin(), "pip", "install", "--no-deps", "--offline", "--python", python, wheel], check=True)
    (site / "libraries.pth").write_text(f"{Path(sys.prefix, 'other-opencv')}\n{sysconfig.get_path('purelib')}\n")
    # All kernels are compiled in one way, so only Adam's need be compiled again.
    (cache := site / "splatcore/kernels/cpu/__pycache__").mkdir(exist_ok=True)
    for entry in CHECKOUT.glob("splatcore/kernels/cpu/__pycache__/*.nb[ic]"):
        if not entry.name.startswith("adam."):
            shutil.copy(entry, cache)
    for source in CHECKOUT.glob("splatcore/kernels/cpu/*.py"):  # Numba checks each entry against its source's time.
        shutil.copystat(source, site / source.relative_to(CHECKOUT))

    def run(*arguments):
        environment = os.environ | {"PATH": os.devnull, "NUMBA_CACHE_DIR": ""}
        line = [python, *map(str, arguments)]
        result = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    assert run("-c", "import cv2; print(cv2.__version__)").strip() != cv2.__version__, "run make install"
    short = {
        "packuv": ["--first-frame-steps", 20, "--frame-steps", 3, "packuv-data", "--downscale-factor", 2],
        "padgs": ["--max-num-iterations", 20, *SMALL],
    }
    for method, capture in (("packuv", rig), ("padgs", room)):
        printed = run("-m", "nerfstudio.scripts.train", method, "--data", capture, "--timestamp", "run", *short[method])
        assert "http://127.0.0.1:" in printed and "Rasterizer numba on the CPU" in printed
        assert not re.search(r"\w+\.py:\d+|Mixed precision|NOTE|wandb", printed), "nerfstudio's own remarks"
        assert json.loads((tmp_path / "outputs" / capture.name / method / "run/report.json").read_text())["plan"]
    run("-c", "from padgs_ns.cli import main; main()", "publish", f"outputs/{room.name}/padgs/run", "site")
    assert (tmp_path / "site/splat-player.js").read_bytes() == (
        CHECKOUT / "splatcore/publish/splat-player.js"
    ).read_bytes()
    assert list(cache.glob("adam.*.nbc")), "the wheel's own kernels were compiled and cached"


@pytest.mark.parametrize(
    "line",
    [
        "ns-eval --load-config CONFIG --output-path scores.json",
        "ns-render spiral --load-config CONFIG --output-path spiral.mp4 --seconds 0.1",
        "ns-export gaussian-splat --load-config CONFIG --output-dir .",
    ],
)
def test_a_command_that_succeeds_prints_no_warning(line, packuv_run, tmp_path):
    result = spawn(*(packuv_run / "config.yml" if word == "CONFIG" else word for word in line.split()), cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "") and "Warning" not in result.stdout


def test_the_viewer_ends_on_ctrl_c_with_nothing_to_say(packuv_run):
    line = [Path(sys.executable).with_name("ns-viewer"), "--load-config", packuv_run / "config.yml"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "env": os.environ | UNBUFFERED}
    with subprocess.Popen(line, **options) as viewer:
        try:
            port = int(next(re.search(r"http://127.0.0.1:(\d+)", line) for line in viewer.stdout if "http" in line)[1])
            with connect(f"ws://127.0.0.1:{port}", max_size=None, proxy=None) as page:
                while b"/gaussian_splatting_initial_points" not in page.recv(60):  # It comes after our panel.
                    pass
            viewer.send_signal(signal.SIGINT)
            printed, errors = viewer.communicate(timeout=60)
        finally:
            viewer.kill()
    assert errors == "" and "writer" not in printed


def test_a_fit_loads_no_compiler_and_triton_reports_no_leak(room, tmp_path):
    program = (
        "import sys; from nerfstudio.scripts.train import entrypoint; entrypoint()\n"
        "assert not {'triton', 'torch._dynamo', 'torchvision', 'tensorboard', 'matplotlib'} & sys.modules.keys()\n"
        "import triton.language, splatcore.process.collector; splatcore.process.collector.spare_loaded_objects()"
    )
    line = [sys.executable, "-c", program, "padgs", "--data", room, "--max-num-iterations", "3", *map(str, SMALL)]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_every_import_is_declared_and_every_bound_is_the_tested_release():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    tested = dict(line.split("==") for line in (CHECKOUT / "constraints.txt").read_text().splitlines())
    extras, providers = project["optional-dependencies"], packages_distributions()
    ours = {"dataparsers", "packuv_ns", "padgs_ns", "splatcore"}
    groups = [(ours, project["dependencies"] + extras["ray"] + extras["triton"])]
    groups += [({"tests", "benchmarks", "examples"}, groups[0][1] + extras["dev"][1:])]
    for folders, lines in groups:
        declared = {canonicalize_name(found.name): found.specifier for found in map(Requirement, lines)}
        for name, bounds in declared.items():
            lowest = [Version(bound.version) for bound in bounds if bound.operator in (">=", "==")]
            assert lowest == [Version(tested[name])], name
        files = [file for folder in folders for file in (CHECKOUT / folder).rglob("*.py")]
        nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
        imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
        imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        for module in {name.split(".")[0] for name in imported} & providers.keys() - ours - folders:
            assert declared.keys() & map(canonicalize_name, providers[module]), module
