import sys
from types import SimpleNamespace

import pytest
import torch

from splatcore.errors import InputError
from splatcore.kernels import devices
from splatcore.kernels.choice import choose


@pytest.fixture
def machine(monkeypatch):
    """Pretend to have an H100, with or without a C compiler and a built gsplat."""

    def pretend(gpu=True, compiler=True, gsplat=False):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (9, 0))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "H100")
        monkeypatch.setattr(devices.shutil, "which", lambda name: compiler)
        monkeypatch.setitem(sys.modules, "gsplat.cuda._backend", SimpleNamespace(_C=gsplat or None))

    return pretend


@pytest.mark.parametrize(
    ("has", "panoramic", "printed"),
    [
        ({"gpu": False}, False, "Rasterizer numba on the CPU."),
        ({"gsplat": True}, True, "Rasterizer triton on H100."),
        ({"compiler": False, "gsplat": True}, False, "Rasterizer gsplat on H100."),
        (
            {"compiler": False, "gsplat": True},
            True,
            "Rasterizer numba on the CPU. The GPU is not used: Triton needs a C compiler (install gcc).",
        ),
    ],
)
def test_auto_takes_the_best_that_can_run(machine, has, panoramic, printed):
    machine(**has)
    assert choose("auto", panoramic).describe() == printed
    assert choose("auto", panoramic, gpu_allowed=False).describe() == "Rasterizer numba on the CPU."


@pytest.mark.parametrize(
    ("has", "wanted", "panoramic", "message"),
    [
        ({"gpu": False}, "triton", False, "no NVIDIA GPU.*rasterizer numba"),
        ({"compiler": False}, "triton", False, "C compiler.*rasterizer numba"),
        ({}, "gsplat", False, "nvcc.*rasterizer triton"),
        ({"gsplat": True}, "gsplat", True, "no panoramic camera.*rasterizer triton"),
    ],
)
def test_a_refusal_gives_the_reason_and_the_way_out(machine, has, wanted, panoramic, message):
    machine(**has)
    with pytest.raises(InputError, match=message):
        choose(wanted, panoramic)
