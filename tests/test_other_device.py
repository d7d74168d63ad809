"""Nothing assumes a CPU tensor, and a step waits for the device as little as it can."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import pytest
import torch

from dataparsers.reading import read_capture
from packuv_ns.core.fit import clip
from packuv_ns.core.fit.sequence import SequenceFit
from packuv_ns.core.plan import VideoPlan
from packuv_ns.core.runtime import Runtime
from packuv_ns.core.scene_file import SceneFile
from padgs_ns.core.fit.loop import PanoramaFit
from padgs_ns.core.plan import PanoramaPlan
from splatcore.kernels import devices
from splatcore.kernels.cpu.backend import BACKEND as NUMBA
from splatcore.process import threads
from tests.support.backends import serve
from tests.support.remote_device import REMOTE, Rules, on_remote, remote_backend
from tests.support.scenes import CPU


@pytest.fixture
def rules(monkeypatch):
    """The Numba kernels, serving the stand-in device."""
    load, stand_in = devices.load, remote_backend(NUMBA)
    serve(monkeypatch, REMOTE.type, "stand-in")
    monkeypatch.setattr(devices, "load", lambda name: stand_in if name == "stand-in" else load(name))
    monkeypatch.setattr(
        sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda *arguments, **options: None
    )
    monkeypatch.setattr(
        threads, "ThreadPoolExecutor", partial(ThreadPoolExecutor, initializer=lambda: Rules().__enter__())
    )
    return Rules()


def video_fit(rig, path, device, downscale=2):
    views = read_capture(rig, downscale).views[:6]
    frames = clip.Clip([view.photo for view in views], range(3, 6), 30, None)
    return SequenceFit(frames, VideoPlan(60, 20), path, Runtime(device))


def panorama_fit(room, path, device, downscale=4, dagd=False):
    capture = read_capture(room, downscale)
    return PanoramaFit([view.photo for view in capture.views[:6]], capture.points, PanoramaPlan(60, dagd=dagd), device)


def decoder_fit(*arguments):
    return panorama_fit(*arguments, dagd=True)


both_methods = pytest.mark.parametrize(
    ("start", "capture"), [(video_fit, "rig"), (panorama_fit, "room"), (decoder_fit, "room")]
)


def test_the_stand_in_is_as_strict_as_a_gpu(rules):
    with rules:
        remote = torch.ones(3, device=REMOTE)
        for mistake in (lambda: remote + torch.ones(3), lambda: torch.ones(3)[remote.long()], remote.numpy):
            with pytest.raises((RuntimeError, TypeError)):
                mistake()
        assert torch.ones(3).to(REMOTE)[remote > 0].sum().item() == 3
    assert rules.waits == ["_to_copy", "index", "_local_scalar_dense"]


@both_methods
def test_a_whole_fit_follows_the_device(start, capture, rules, request, tmp_path, monkeypatch):
    def losses(device):
        fit = start(request.getfixturevalue(capture), tmp_path / f"{device}.mkv", device)
        found = list(fit.steps())
        fit.close()
        assert {loss.device for loss in found} == {device}
        return torch.stack(found).cpu()

    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)  # Its rounding differs, and grows.
    expected = losses(CPU)
    with rules:
        torch.testing.assert_close(losses(REMOTE), expected, rtol=0.05, atol=0)
        if capture == "rig":
            assert SceneFile(tmp_path / f"{REMOTE}.mkv", REMOTE)[2].rows.device == REMOTE


@pytest.mark.parametrize(
    ("start", "capture", "skipped"),
    [(video_fit, "rig", 1), (video_fit, "rig", 61), (panorama_fit, "room", 1), (decoder_fit, "room", 1)],
)
def test_outside_the_kernels_a_step_does_not_wait(start, capture, skipped, rules, request, tmp_path):
    with rules:
        steps = start(request.getfixturevalue(capture), tmp_path / "scene.mkv", REMOTE).steps()
        list(islice(steps, skipped))
        rules.waits.clear()
        assert len(list(islice(steps, 3))) == 3
    assert rules.waits == []


@pytest.mark.triton
@pytest.mark.skipif(torch.cuda.is_available(), reason="needs Triton's interpreter; test_gpu.py checks a real GPU")
def test_a_triton_step_waits_once(rig, rules, tmp_path, monkeypatch):
    function = pytest.importorskip("triton.runtime.interpreter").InterpretedFunction
    monkeypatch.setattr(function, "run", on_remote(function.run))
    with rules:
        steps = video_fit(rig, tmp_path / "scene.mkv", REMOTE, 6).steps()
        next(steps)
        serve(monkeypatch, REMOTE.type, "triton")
        rules.waits.clear()
        loss = next(steps)
        assert rules.waits == ["_local_scalar_dense"]
        assert 0 < float(loss) < 1
