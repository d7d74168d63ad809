"""The package as installed: beside the stock methods, and from a wheel."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import torch
import torchvision

from tests.commands import spawn

CHECKOUT = Path(__file__).parents[1]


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


def test_a_wheel_runs_both_methods_elsewhere_without_a_compiler(rig, room, tmp_path):
    leave = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "demo", "outputs", "renders")
    source, site = shutil.copytree(CHECKOUT, tmp_path / "source", ignore=leave), tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    (wheel,) = source.glob("dist/*.whl")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", site, wheel], check=True
    )
    shutil.rmtree(source)
    # All kernels are compiled in one way, so only Adam's need be compiled again.
    (cache := site / "splatcore/cpu/__pycache__").mkdir(exist_ok=True)
    for entry in CHECKOUT.glob("splatcore/cpu/__pycache__/*.nb[ic]"):
        if not entry.name.startswith("adam."):
            shutil.copy(entry, cache)

    short = {"packuv": ["--first-frame-steps", 20, "--frame-steps", 3], "padgs": ["--max-num-iterations", 20]}
    for method, capture in (("packuv", rig), ("padgs", room)):
        arguments = [method, "--data", capture, "--timestamp", "run", *short[method]]
        result = spawn("ns-train", *arguments, cwd=tmp_path, PYTHONPATH=str(site), PATH=os.devnull, NUMBA_CACHE_DIR="")
        assert result.returncode == 0, result.stderr
        assert "http://127.0.0.1:" in result.stdout and "Rasterizer numba on the CPU" in result.stdout
        assert json.loads((tmp_path / "outputs" / capture.name / method / "run/report.json").read_text())["plan"]
    assert list(cache.glob("adam.*.nbc")), "the wheel's own kernels were compiled and cached"
