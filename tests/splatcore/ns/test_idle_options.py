"""An option either does something or is said to do nothing."""

import pytest
from nerfstudio.utils import profiler

from packuv_ns.config import packuv as method
from tests.support.commands import call, train
from tests.support.releases import run_folder
from tests.test_released import RECORDED, unpacked

RIG, ROOM = RECORDED / "rig", RECORDED / "room"


@pytest.mark.parametrize(
    ("capture", "options", "notes"),
    [
        (RIG, {"depth_weight": 0, "frames": ":1", "frame_steps": 5}, []),
        (RIG, {"project_name": "mine"}, ["--project-name does nothing with --vis viewer."]),
        (RIG, {"depth_weight": 1}, ["--depth-weight does nothing for a capture with no depth maps."]),
        (ROOM, {"frame_steps": 5}, ["--frame-steps does nothing for a capture of one frame."]),
    ],
)
def test_training_names_an_option_that_does_nothing(capture, options, notes, tmp_path, capsys):
    config = method.config.for_run(tmp_path, options | {"check_pictures": False})
    config.pipeline.datamanager.data = capture
    config.prepare()
    assert [line for line in capsys.readouterr().out.splitlines() if "does nothing" in line] == notes


def test_a_fit_that_nobody_could_start_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="needs the viewer"):
        train("packuv", RIG, tmp_path, "--start-paused", True)
    assert not list(tmp_path.iterdir())


def test_a_resumed_run_keeps_idle_options_starts_unpaused_and_can_be_profiled(tmp_path, monkeypatch, capsys):
    run = run_folder(unpacked(RECORDED, tmp_path), "packuv-finished")
    text = (run / "config.yml").read_text()
    for old, new in {"start_paused: false": "start_paused: true", "nerfstudio-project": "mine"}.items():
        assert old in text
        text = text.replace(old, new)
    (run / "config.yml").write_text(text)
    resume = ["ns-train", "packuv", "--load-dir", run, "--vis", "tensorboard"]
    monkeypatch.setattr(profiler, "PROFILER", [])
    call(*resume, "--output-dir", run.parents[2], "--logging.profiler", "basic")
    assert "SplatTrainer.train_iteration" in capsys.readouterr().out
