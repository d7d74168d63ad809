"""nerfstudio's commands, run in this process to save their imports, or in a new one."""

import contextlib
import importlib
import json
import os
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

MODULES = {
    "ns-train": "train",
    "ns-eval": "eval",
    "ns-render": "render",
    "ns-export": "exporter",
    "ns-viewer": "viewer.run_viewer",
}


@contextlib.contextmanager
def no_library_warnings():
    """Any kind that Python would show to a user is an error."""
    with warnings.catch_warnings():
        for category in (UserWarning, FutureWarning, RuntimeWarning):
            warnings.filterwarnings("error", category=category, module=r"(?!dataparsers|packuv_ns|tests)")
        yield


def call(command, *arguments):
    script = importlib.import_module(f"nerfstudio.scripts.{MODULES[command]}")
    writer = sys.modules["nerfstudio.utils.writer"]  # It remembers earlier runs.
    writer.EVENT_WRITERS.clear()
    writer.GLOBAL_BUFFER.pop("step", None)
    with mock.patch.object(sys, "argv", [command, *map(str, arguments)]), no_library_warnings():
        script.entrypoint()


def _own(program, *arguments):
    with mock.patch.object(sys, "argv", [program, *map(str, arguments)]), no_library_warnings():
        importlib.import_module(f"{program}_ns.cli").main()


packuv, padgs = partial(_own, "packuv"), partial(_own, "padgs")


def spawn(command, *arguments, cwd, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TORCH_FORCE")}
    line = [Path(sys.executable).with_name(command), *map(str, arguments)]
    return subprocess.run(line, cwd=cwd, env=inherited | environment, capture_output=True, text=True, timeout=500)


def train(method, capture, folder, *arguments):
    """Train with relative paths, and return the run's folder."""
    with contextlib.chdir(folder):
        common = ["--data", os.path.relpath(capture), "--vis", "tensorboard", "--timestamp", "run"]
        call("ns-train", method, *common, *arguments)
    return folder / "outputs" / capture.name / method / "run"


def evaluate(run, folder):
    call("ns-eval", "--load-config", run / "config.yml", "--output-path", folder / "scores.json")
    return json.loads((folder / "scores.json").read_text())["results"]
