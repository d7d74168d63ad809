"""Each test shows a fault of nerfstudio or viser that we work around. When one fails, its workaround can go."""

import inspect
import re
import tarfile
from pathlib import Path

import pytest
import torch
import viser
from nerfstudio.cameras.camera_paths import get_spiral_path
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.engine.trainer import Trainer
from nerfstudio.scripts import eval as evaluation
from nerfstudio.scripts import exporter, render
from nerfstudio.scripts.viewer import run_viewer
from nerfstudio.utils import eval_utils
from nerfstudio.viewer import export_panel, render_panel, render_state_machine
from viser import _icons

from splatcore.ns.compat import remarks
from splatcore.ns.compat.commands import Command
from tests.support.disks import zero_block


@pytest.mark.parametrize("command", Command)
def test_commands_do_not_say_who_loads_a_run(command):
    owner = getattr(exporter if "Export" in command.value else render, command.value.partition(".")[0])
    given = re.search(r"eval_setup\((.*?)\)", inspect.getsource(owner.main), re.S)[1]
    assert "self," not in given and not command.running()
    known = {"config_path", "eval_num_rays_per_chunk", "test_mode", "update_config_callback"}
    assert set(inspect.signature(eval_utils.eval_setup).parameters) == known


def test_the_viewer_draws_through_the_model_under_a_trace_function():
    source = inspect.getsource(render_state_machine.RenderStateMachine._render_img)
    assert "get_model().get_outputs_for_camera(" in source and "SetTrace(" in source


def test_ns_viewer_does_not_catch_ctrl_c():
    assert "KeyboardInterrupt" not in inspect.getsource(run_viewer)


def test_the_training_loop_has_a_plain_lock():
    assert "self.train_lock = Lock()" in inspect.getsource(Trainer.__init__)


def test_the_export_tab_prints_the_viewers_own_crop_box():
    source = inspect.getsource(export_panel)
    assert "control_panel.crop_obb" in source and "dataparser" not in source


def test_a_spiral_rolls_a_camera_that_is_not_aligned_with_the_world():
    level = torch.tensor([[[0.0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0]]])
    path = get_spiral_path(Cameras(level, 50.0, 50.0, 32.0, 32.0), steps=4, radius=1e-4)
    assert path.camera_to_worlds[0, :, 1] @ level[0, :, 1] < 0.5


def test_nerfstudio_still_makes_the_remarks_that_we_drop():
    for name in remarks.STAND_INS:
        assert re.search(r"CONSOLE\.(log|print)\(", inspect.getsource(__import__(name, fromlist=["_"])))


def test_viser_opens_its_archive_for_each_icon(monkeypatch):
    opened, real = [], tarfile.open
    monkeypatch.setattr(_icons, "tarfile", tarfile)
    monkeypatch.setattr(tarfile, "open", lambda path: opened.append(path) or real(path))
    draw = inspect.unwrap(_icons.svg_from_icon)
    assert draw(viser.Icon.ABC) != draw(viser.Icon.ZZZ)
    assert len(opened) == 2


def test_viser_cannot_look_elements_up_or_change_marks():
    assert not [name for name in dir(viser.GuiApi) if name.startswith(("get", "find", "lookup"))]
    assert not hasattr(viser, "GuiSliderHandle") and not hasattr(viser.GuiInputHandle, "marks")


def test_ns_viewer_listens_everywhere_whatever_the_run_says():
    assert run_viewer.RunViewer(Path()).viewer.websocket_host == "0.0.0.0"
    assert "config.viewer = self.viewer.as_viewer_config()" in inspect.getsource(run_viewer.RunViewer)


def test_the_commands_and_the_render_tab_write_over_what_is_there():
    for module in (exporter, render, evaluation, render_panel):
        assert not re.search(r"FileExistsError|overwrite=|(filename|path|outfile)\.exists\(", inspect.getsource(module))
    assert 'open(json_outfile.absolute(), "w")' in inspect.getsource(render_panel)


def test_pytorch_loads_a_damaged_checkpoint(tmp_path):
    torch.save(torch.ones(9999), tmp_path / "a.ckpt")
    zero_block(tmp_path / "a.ckpt")
    assert not torch.load(tmp_path / "a.ckpt").all()
