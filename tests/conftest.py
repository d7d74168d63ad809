import hashlib
import os
import pickle
from dataclasses import replace
from functools import cache
from unittest import mock

# Before the libraries read it. Two processes must not spin against each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_WAIT_POLICY"] = "passive"

import pytest
import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Read when Triton is imported.

from dataparsers.samples import write_rig, write_room
from splatcore.init import cloud
from tests.support.backends import serve
from tests.support.commands import train


@pytest.fixture(params=["numba", pytest.param("triton", marks=pytest.mark.triton)])
def device(request, monkeypatch):
    """Each backend in turn, and the device that its tensors go on."""
    if request.param == "triton":
        pytest.importorskip("triton")
    kind = "cuda" if request.param != "numba" and torch.cuda.is_available() else "cpu"
    serve(monkeypatch, kind, request.param)
    return torch.device(kind)


@pytest.fixture(autouse=True)
def _interpreter_patches_once(request, monkeypatch):
    """Spare Triton's interpreter two kinds of idle work.

    It patches its language again for every call inside a kernel, and tests each integer sum for an overflow whose
    assertion it then drops.
    """
    if request.node.get_closest_marker("triton") and not torch.cuda.is_available():
        interpreter = pytest.importorskip("triton.runtime.interpreter")
        launch, once = interpreter.GridExecutor.__call__, cache(interpreter._patch_lang)
        monkeypatch.setattr(interpreter, "_patch_lang", once)
        builder = interpreter.interpreter_builder
        monkeypatch.setattr(builder, "options", replace(builder.options, sanitize_overflow=builder.options.debug))
        monkeypatch.setattr(interpreter.GridExecutor, "__call__", lambda *a, **k: once.cache_clear() or launch(*a, **k))


@pytest.fixture(autouse=True, scope="session")
def _same_stereo_once():
    """Scores of tests start a fit from the same pictures. Each process that they spawn still does its own stereo."""
    match, found = cloud.depth_map, {}

    def remembered(reference, sources, depths, prior):
        if not depths.is_cpu or (prior and prior.func is cloud.hull_cost):
            return match(reference, sources, depths, prior)
        views = [(view.camera, view.features.numpy(), view.usable.numpy()) for view in (reference, *sources)]
        if (key := hashlib.sha256(pickle.dumps((views, depths.numpy(), prior))).digest()) not in found:
            found[key] = match(reference, sources, depths, prior)
        return found[key].clone()

    with mock.patch.object(cloud, "depth_map", remembered):
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each worker makes its own fixtures. So one takes all that need a whole fit, and other files stay together."""
    for item in items:
        names = {*item.fixturenames, *map(str, item.callspec.params.values() if hasattr(item, "callspec") else ())}
        item.add_marker(pytest.mark.xdist_group("runs" if names & {"packuv_run", "padgs_run"} else item.path.stem))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures") / "a rig é"
    write_rig(folder, frames=9, width=192, height=108, seed=3)
    return folder


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures") / "room"
    write_room(folder, width=256, seed=3)
    return folder


@pytest.fixture(scope="session")
def packuv_run(rig, tmp_path_factory):
    steps = ["--first-frame-steps", 500, "--frame-steps", 96]
    return train("packuv", rig, tmp_path_factory.mktemp("runs"), *steps, "packuv-data", "--frames", "1:")


@pytest.fixture(scope="session")
def padgs_run(room, tmp_path_factory):
    return train("padgs", room, tmp_path_factory.mktemp("runs"), "--max-num-iterations", 400, "--dagd", True)
