"""nerfstudio's commands on our runs: who can reach the viewer, and what becomes of earlier files."""

import json
from unittest import mock

import pytest
from nerfstudio.configs.method_configs import method_configs
from nerfstudio.scripts.viewer import run_viewer
from nerfstudio.viewer import render_panel

from tests.support.commands import call
from tests.support.disks import files_of_at_most
from tests.support.releases import LEVEL, run_folder
from tests.test_released import RECORDED, unpacked

# Each command's words, and one of the files that it writes.
WRITERS = {
    "ns-export gaussian-splat --output-dir out": "out/splat.ply",
    "ns-export cameras --output-dir out": "out/transforms_train.json",
    "ns-eval --output-path out/scores.json": "out/scores.json",
    "ns-eval --output-path scores.json --render-output-path out": "out/eval_img_0000.png",
    "ns-render dataset --output-path out --rendered-output-names rgb": "out/test/rgb/cam02/000001.jpg",
    "ns-render spiral --seconds 1 --frame-rate 2 --output-format images --output-path out": "out/00001.jpg",
    "ns-render camera-path --output-path out/video": "out/video.mp4",
}


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lens = {"camera_type": "perspective", "render_width": 32, "render_height": 32, "seconds": 1}
    path = {**lens, "camera_path": [{"camera_to_world": LEVEL, "fov": 50}]}
    (tmp_path / "camera_path.json").write_text(json.dumps(path))
    return run_folder(unpacked(RECORDED, tmp_path), "packuv-finished") / "config.yml"


def host_of(config, *options):
    """No server is started."""
    with mock.patch.object(run_viewer, "_start_viewer") as start:
        call("ns-viewer", "--load-config", config, *options)
    return start.call_args.args[0].viewer.websocket_host


def test_the_viewer_listens_on_loopback_unless_a_host_is_named(config):
    assert host_of(config) == host_of(config, "--viewer.websocket-port", 7011) == "127.0.0.1"
    assert host_of(config, "--viewer.websocket-host", "0.0.0.0") == "0.0.0.0"
    assert host_of(config, "--viewer.websocket_host=0.0.0.0") == "0.0.0.0"


def test_a_stock_methods_viewer_is_as_nerfstudio_made_it(tmp_path):
    stock = method_configs["splatfacto"]
    (tmp_path / "config.yml").write_text("!!python/object:nerfstudio.engine.trainer.TrainerConfig {}")
    with mock.patch.object(run_viewer, "eval_setup", return_value=(mock.Mock(viewer=stock.viewer), None, None, 0)):
        assert host_of(tmp_path / "config.yml") == "0.0.0.0"


@pytest.mark.parametrize("line", WRITERS)
def test_an_earlier_file_is_kept_and_outlives_a_full_disk(line, config, tmp_path, capsys):
    file = tmp_path / WRITERS[line]
    file.parent.mkdir(parents=True)
    file.write_text("mine")
    error = r"\AError: .* cannot be written: File too large. Lift the limit.*, then try again.\Z"
    room = 0 if file.suffix == ".jpg" else 100  # Pillow notices a write that fails, but not one that falls short.
    with pytest.raises(SystemExit, match=error), files_of_at_most(room):
        call(*line.split(), "--load-config", config)
    assert file.suffix in (".png", ".jpg") or file.read_text() == "mine"
    call(*line.split(), "--load-config", config)
    (kept,) = [path for path in tmp_path.glob("out/**/*.*") if path.read_bytes() == b"mine"]
    assert kept != file and file.stat().st_size > 100 and "earlier-1" in str(kept)
    assert "earlier-1" in capsys.readouterr().out


def test_a_command_that_is_refused_puts_the_earlier_pictures_back(config, tmp_path):
    (file := tmp_path / "out/00000.jpg").parent.mkdir()
    file.write_text("mine")
    line = "ns-render camera-path --camera-path-filename absent.json --output-format images --output-path out"
    with pytest.raises(SystemExit, match="absent.json cannot be opened: No such file"):
        call(*line.split(), "--load-config", config)
    assert list(file.parent.iterdir()) == [file] and file.read_text() == "mine"


def test_the_render_tab_keeps_an_earlier_path_of_the_same_name(config):
    (folder := config.with_name("camera_paths")).mkdir()
    for text in ("first", "second"):
        with render_panel.open(folder / "tour.json", "w") as file:
            file.write(text)
    assert [path.read_text() for path in sorted(folder.iterdir())] == ["first", "second"]
