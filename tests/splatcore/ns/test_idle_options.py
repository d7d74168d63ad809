"""An option either does something or is refused."""

import pytest
from nerfstudio.utils import profiler

import packuv_ns
from packuv_ns.config import packuv as method
from splatcore.errors import InputError
from tests.support.commands import call, packuv, padgs, train
from tests.support.releases import run_folder
from tests.test_released import RECORDED, unpacked

RIG, ROOM = RECORDED / "rig", RECORDED / "room"


@pytest.mark.parametrize(
    ("capture", "line", "message"),
    [
        (RIG, "--start-paused True", "needs the viewer"),
        (RIG, "--viewer.quit-on-train-completion False", "completion does nothing with --vis tensorboard"),
        (RIG, "--steps-per-eval-image 5 packuv-data --hold-out none", "no views are held out"),
        (RIG, "--logging.local-writer.max-log-size 3", "without --logging.local-writer.enable"),
        (RIG, "--project-name mine", "--project-name does nothing"),
        (RIG, "--depth-weight 1", "no depth maps"),
        (ROOM, "--frame-steps 5", "--frame-steps does nothing for a capture of one frame"),
    ],
)
def test_training_refuses_an_option_that_would_do_nothing(capture, line, message, tmp_path):
    with pytest.raises(SystemExit, match=message):
        train("packuv", capture, tmp_path, *line.split())
    assert not list(tmp_path.iterdir())


def test_a_weight_of_0_and_steps_for_frames_to_come_are_accepted(tmp_path):
    config = method.config.for_run(tmp_path, {"depth_weight": 0, "frames": ":1", "frame_steps": 5})
    config.pipeline.datamanager.data, config.pipeline.datamanager.dataparser.check_pictures = RIG, False
    config.prepare()
    assert (config.plan().weights.depth_weight, config.plan().frame_steps) == (0, 5)


def test_rafts_weights_are_refused_with_another_flow(tmp_path):
    with pytest.raises(InputError, match="raft_weights does nothing"):
        packuv_ns.fit(RIG, tmp_path, flow=lambda before, after: None, raft_weights="raft.pth")


def test_a_resumed_run_keeps_idle_options_starts_unpaused_and_can_be_profiled(tmp_path, monkeypatch, capsys):
    run = run_folder(unpacked(RECORDED, tmp_path), "packuv-finished")
    text = (run / "config.yml").read_text()
    for old, new in {"start_paused: false": "start_paused: true", "nerfstudio-project": "mine"}.items():
        assert old in text
        text = text.replace(old, new)
    (run / "config.yml").write_text(text)
    resume = ["ns-train", "packuv", "--load-dir", run, "--vis", "tensorboard"]
    with pytest.raises(SystemExit, match="only if you give a --timestamp"):
        call(*resume, "--output-dir", tmp_path / "elsewhere")
    monkeypatch.setattr(profiler, "PROFILER", [])
    call(*resume, "--output-dir", run.parents[2], "--logging.profiler", "basic")
    assert "SplatTrainer.train_iteration" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("program", "words", "message"),
    [
        *[
            (program, [command, "run", "out", "--no-tidy"], "without --crop")
            for program in (packuv, padgs)
            for command in ("export", "publish")
        ],
        (packuv, ["export", "run", "out", "--format", "png", "--world", "capture"], "--world does nothing"),
        (padgs, ["inspect", ROOM, "--sync-frames", 30], "only stills"),
        (padgs, ["prepare", ROOM / "images", "out", "--max-frames", 5], "holds photos"),
    ],
)
def test_commands_refuse_an_option_that_would_do_nothing(program, words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=message):
        program(*words)
    assert not list(tmp_path.iterdir())
