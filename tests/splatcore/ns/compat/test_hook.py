"""What nerfstudio is given as it is imported. Each test of a need fails once that piece can go."""

import inspect
import pickle
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
import torch
import torchvision
from nerfstudio.cameras import camera_utils
from nerfstudio.configs.external_methods import ExternalMethodDummyTrainerConfig, external_methods
from nerfstudio.field_components.activations import trunc_exp
from nerfstudio.models import splatfacto
from nerfstudio.viewer import render_panel
from scipy.spatial.transform import Rotation
from splines import quaternion

from splatcore.ns.compat import start_up

UNHOOKED = "import sys; sys.meta_path[:] = [each for each in sys.meta_path if 'NerfstudioHook' not in repr(each)]\n"


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_a_process_that_does_not_import_nerfstudio_is_left_alone():
    result = python(
        "import importlib.util, sys, warnings\n"
        "assert importlib.util.find_spec('nerfstudio')\n"
        "assert not {'splatcore', 'torch', 'numpy', 'wrapt'} & sys.modules.keys()\n"
        "import torch, splatcore.render.rasterizer\n"
        "assert not hasattr(torch.jit, 'script') and 'nerfstudio' not in repr(warnings.filters)"
    )
    assert result.returncode == 0, result.stderr


def test_nerfstudio_still_needs_the_hook():
    assert "has no attribute 'script'" in python(UNHOOKED + "import nerfstudio.cameras.camera_utils").stderr


def test_torchmetrics_weights_still_need_trust():
    with pytest.raises(pickle.UnpicklingError, match="zipfile format"):
        torch.load(files("torchmetrics") / "functional/image/lpips_models/alex.pth", "cpu")


def test_functions_that_were_scripted_or_deprecated_give_the_right_answers():
    lens = torch.tensor([500.0, 500, 320, 240, *[0] * 12])[None]
    rays = camera_utils.fisheye624_unproject_helper(torch.tensor([[[320 + 250.0, 240]]]), lens)
    assert rays[0, 0].tolist() == pytest.approx([np.tan(0.5), 0, 1], abs=1e-4)
    view = camera_utils.viewmatrix(torch.tensor([0.0, 0, 2]), torch.tensor([0.0, 3, 0]), torch.zeros(3))
    assert torch.equal(view, torch.eye(4)[:3])
    (slope,) = torch.autograd.grad(trunc_exp(x := torch.tensor(20.0, requires_grad=True)), x)
    assert slope.item() == pytest.approx(np.exp(15))


def test_every_deferred_import_exists_and_is_asked_for():
    for name, stand_ins in start_up.STAND_INS.items():
        source = inspect.getsource(__import__(name, fromlist=["_"]))
        for imported, stand_in in stand_ins.items():
            assert f"import {imported}" in source or f"from {imported} import" in source
            assert all(dir(value) for value in [stand_in, *vars(stand_in).values()] if hasattr(value, "__wrapped__"))


def test_stock_methods_get_what_was_deferred(monkeypatch):
    assert splatfacto.BilateralGrid(2, grid_X=4, grid_Y=4, grid_W=2).grids.shape == (2, 12, 2, 4, 4)
    compiled = []
    monkeypatch.setattr(torch, "compile", lambda: lambda function: compiled.append(function) or function)
    assert torch.equal(splatfacto.get_viewmat(torch.eye(4)[None, :3])[0], torch.diag(torch.tensor([1.0, -1, -1, 1])))
    assert len(compiled) == 1
    monkeypatch.setattr("rich.prompt.Confirm.ask", lambda *question, **options: False)
    with pytest.raises(SystemExit):  # It offers to install the method, unless it is only being listed.
        ExternalMethodDummyTrainerConfig("name", external_methods[0])


@pytest.mark.parametrize("size", [(90, 160), (333, 201)])
def test_thumbnails_are_those_of_torchvision(size):
    image = torch.randint(256, (3, *size), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    expected = torchvision.transforms.functional.resize(image, 100, antialias=None)
    assert torch.equal(start_up._resize(image, 100, None), expected)


def test_splines_still_needs_mending():
    turns = [quaternion.UnitQuaternion(), quaternion.UnitQuaternion.from_axis_angle((0, 0, 1), 1)]
    with pytest.raises(ValueError, match="truth value"):
        quaternion.KochanekBartels(turns)
    with pytest.raises(AttributeError, match="row_stack"):
        quaternion.KochanekBartels(turns, endconditions="closed")


@pytest.mark.parametrize("count", [2, 3, 6])
def test_loops_are_those_that_splines_meant(count, monkeypatch):
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)
    random, times = np.random.default_rng(count), np.linspace(0, count, 31)
    shape = {"tcb": (0.3, 0, 0), "endconditions": "closed"}
    turns = [quaternion.UnitQuaternion.from_unit_xyzw(q) for q in Rotation.random(count, rng=random).as_quat()]
    found, expected = (
        Rotation.from_quat([turn.xyzw for turn in module.KochanekBartels(turns, **shape).evaluate(times)])
        for module in (render_panel.splines.quaternion, quaternion)
    )
    assert found.approx_equal(expected, atol=1e-6).all()
