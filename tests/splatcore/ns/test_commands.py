"""Both methods through nerfstudio's own commands."""

import json
import shutil

import av
import gsply
import numpy as np
import pytest
import torch
from nerfstudio.data.scene_box import OrientedBox
from nerfstudio.models.splatfacto import SplatfactoModel
from nerfstudio.utils.eval_utils import eval_setup
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dataparsers import reading as detect
from dataparsers.reading import read_capture
from packuv_ns.core.scene_file import SceneFile
from splatcore.metrics.change import moving_region
from splatcore.metrics.image import psnr
from splatcore.ns.world import ViewerWorld
from splatcore.render.gaussians import Gaussians
from splatcore.render.rasterizer import render
from tests.dataparsers.inspection.test_command import opencv_axes, with_poses
from tests.support.capture_writers import damage, save_video
from tests.support.commands import call, evaluate, spawn, train
from tests.support.scenes import PANORAMA, PINHOLE, posed

both_runs = pytest.mark.parametrize("run", ["packuv_run", "padgs_run"])


def held_out(capture):
    return [view for view in read_capture(capture).views if view.split == "test"]


def render_dataset(run, folder):
    options = ["--output-path", folder, "--image-format", "png"]
    call("ns-render", "dataset", "--load-config", run / "config.yml", *options)
    return {
        path.relative_to(folder / "test/rgb").as_posix(): np.array(Image.open(path))
        for path in folder.glob("test/rgb/**/*.png")
    }


def test_packuv_follows_fast_motion_and_an_object_that_enters(packuv_run, rig, tmp_path):
    pictures, scores = render_dataset(packuv_run, tmp_path), evaluate(packuv_run, tmp_path)
    assert len(pictures) == 16
    whole, moving = [], []
    for view in held_out(rig):
        for frame in range(1, 9):
            picture, truth = pictures[f"{view.name}/{frame:06d}.png"], view.photo(frame).pixels
            whole.append(psnr(picture, truth))
            moving.append(psnr(picture, truth, moving_region(truth, view.photo(frame - 1).pixels)))
    assert min(whole) > 28 and min(moving) > 24
    assert scores["psnr"] == pytest.approx(np.mean(whole), abs=0.02)
    assert scores["psnr_moving"] == pytest.approx(np.mean(moving), abs=0.02)


def test_padgs_renders_held_out_panoramas(padgs_run, room, tmp_path):
    pictures = render_dataset(padgs_run, tmp_path)
    whole = [psnr(pictures[f"{view.name}.png"], view.photo().pixels) for view in held_out(room)]
    assert len(pictures) == 2 and min(whole) > 25
    assert evaluate(padgs_run, tmp_path)["psnr"] == pytest.approx(np.mean(whole), abs=0.02)


def test_the_report_describes_the_file(packuv_run):
    frames, scene = json.loads((packuv_run / "report.json").read_text())["frames"], SceneFile(packuv_run / "scene.mkv")
    assert [(f["index"], f["gaussians"]) for f in frames] == [(i + 1, len(scene[i])) for i in range(8)]
    assert frames[0]["keyframe"] and not frames[1]["keyframe"]
    events = EventAccumulator(str(packuv_run)).Reload()
    for key, tag in {"psnr": "PSNR", "gaussians": "Gaussians", "bytes": "Bytes"}.items():
        logged = {event.step: event.value for event in events.Scalars(f"Frame/{tag}")}
        assert logged == pytest.approx({frame["index"]: frame[key] for frame in frames})
    assert all(0 < frame["dynamic"] < frame["gaussians"] / 2 for frame in frames[1:])
    with av.open(scene.path) as file:
        sound = sum(packet.size for packet in file.demux(audio=0))
    assert sum(frame["bytes"] for frame in frames) + sound == pytest.approx(scene.path.stat().st_size, rel=0.02)


def test_packuv_renders_from_the_file_alone(packuv_run, tmp_path):
    (packuv_run / "scene.mkv").rename(tmp_path / "scene.mkv")
    try:
        with pytest.raises(SystemExit, match="scene.mkv cannot be opened"):
            evaluate(packuv_run, tmp_path)
    finally:
        (tmp_path / "scene.mkv").rename(packuv_run / "scene.mkv")


@both_runs
def test_a_run_loads_in_a_new_process_from_another_directory(run, request, tmp_path):
    folder = request.getfixturevalue(run)
    result = spawn("ns-eval", "--load-config", folder / "config.yml", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "output.json").read_text())["results"]["psnr"] == evaluate(folder, tmp_path)["psnr"]
    assert "pipeline" in torch.load(next(folder.glob("nerfstudio_models/*")), weights_only=True)


@pytest.mark.parametrize(
    ("run", "capture", "frame", "floor"), [("packuv_run", "rig", 1, 28), ("padgs_run", "room", 0, 21)]
)
def test_an_exported_ply_is_in_the_captures_world(run, capture, frame, floor, request, tmp_path):
    config = request.getfixturevalue(run) / "config.yml"
    call("ns-export", "gaussian-splat", "--load-config", config, "--output-dir", tmp_path)
    data, photo = gsply.plyread(str(tmp_path / "splat.ply")), held_out(request.getfixturevalue(capture))[0].photo(frame)
    rows = torch.tensor(np.column_stack([data.means, data.scales, data.quats, data.opacities, data.sh0]))
    assert psnr(render(Gaussians(rows), photo.camera, 0.2).pixels(), photo.pixels) > floor


def test_time_picks_the_frame_and_a_crop_box_crops(packuv_run):
    pipeline = eval_setup(packuv_run / "config.yml")[1]
    model, cameras = pipeline.model, pipeline.datamanager.eval_dataset.cameras
    assert isinstance(model, SplatfactoModel)
    timed = cameras[0:1]
    timed.metadata, timed.times = None, torch.tensor([[3 / 7]])
    assert torch.equal(model.get_outputs_for_camera(timed)["rgb"], model.get_outputs_for_camera(cameras[6:7])["rgb"])
    nowhere = OrientedBox(torch.eye(3), torch.full((3,), 1e3), torch.ones(3))
    assert not model.get_outputs_for_camera(timed, nowhere)["accumulation"].any()


@pytest.mark.parametrize("lens", [PINHOLE, PANORAMA])
def test_cameras_have_the_same_rays_on_both_sides(lens):
    cameras = [posed(lens, seed) for seed in range(3)]
    world = ViewerWorld.around(cameras)
    theirs = world.to_nerfstudio(cameras)[1:2]
    rays = theirs.generate_rays(0, keep_shape=True)
    for camera in (cameras[1], world.from_nerfstudio(theirs)):
        points = world.points(camera.unproject(lens.pixel_centres(), torch.tensor(2.0)))
        torch.testing.assert_close(torch.nn.functional.normalize(points - rays.origins, dim=-1), rays.directions)


@pytest.mark.parametrize("method", ["packuv", "padgs"])
@pytest.mark.parametrize("data", [[], ["--data", "absent"], ["--data", "empty"]], ids=["none", "absent", "empty"])
def test_missing_or_unrecognized_data_is_one_line(method, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    with pytest.raises(SystemExit, match=r"\AError: .*transforms.json.*train_meta.json.*sparse.*\Z"):
        call("ns-train", method, *data)
    assert [path.name for path in tmp_path.rglob("*")] == ["empty"]


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("packuv", ["packuv-data", "--frames", "5:5"], "selects none of the 9 frames"),
        ("packuv", ["packuv-data", "--frames", "0-5"], "takes A:B"),
        ("packuv", ["--frame-steps", "0"], "at least 1"),
        ("packuv", ["--load-dir", "somewhere"], "not a run's folder"),
        ("packuv", ["packuv-data", "--downscale-factor", "12"], "16×9 pixels"),
        ("packuv", ["--pipeline.model.rasterizer", "triton", "--machine.device-type", "cpu"], "rasterizer numba"),
        ("packuv", ["--raft-weights", "absent.pth"], "absent.pth cannot be read"),
        ("padgs", [], "use ns-train packuv"),
    ],
)
def test_bad_options_stop_before_anything_is_written(method, arguments, message, rig, tmp_path):
    with pytest.raises(SystemExit, match=message):
        train(method, rig, tmp_path, *arguments)
    assert not list(tmp_path.iterdir())


def test_a_video_that_breaks_midway_keeps_the_frames_before(rig, tmp_path, monkeypatch):
    capture, reads = shutil.copytree(rig, tmp_path / "rig"), []
    view = read_capture(rig).views[0]
    save_video(
        capture / "videos/cam00.mp4", [view.photo(frame).pixels for frame in range(9)], rate=30, options={"bf": "0"}
    )
    damage(capture / "videos/cam00.mp4", range(2, 9))
    monkeypatch.setattr(
        detect, "read_capture", lambda *args, **options: reads.append(1) or read_capture(*args, **options)
    )
    with pytest.raises(SystemExit, match="cam00.mp4: frame 2 cannot be decoded"):
        train("packuv", capture, tmp_path, "--first-frame-steps", 5, "--frame-steps", 2)
    assert len(reads) == 1
    (path,) = tmp_path.rglob("scene.mkv")
    assert len(SceneFile(path)) == 2 and len(SceneFile(path)[1]) > 100


def test_a_finished_run_is_not_overwritten(packuv_run, rig):
    before = (packuv_run / "scene.mkv").read_bytes()
    with pytest.raises(SystemExit, match="already holds a run"):
        train("packuv", rig, packuv_run.parents[3])
    assert (packuv_run / "scene.mkv").read_bytes() == before


def test_masks_that_hide_everything_are_refused(room, tmp_path):
    capture = shutil.copytree(room, tmp_path / "room")
    Image.new("L", (256, 128)).save(capture / "mask.png")
    with pytest.raises(SystemExit, match="hide every pixel"):
        train("padgs", capture, tmp_path)


def test_nothing_is_written_into_a_capture(rig):
    before = sorted(rig.rglob("*"))
    with pytest.raises(SystemExit, match="inside the capture"):
        train("packuv", rig, rig)
    assert sorted(rig.rglob("*")) == before


def test_a_capture_with_no_split_is_scored_only_on_views_that_it_did_not_train_on(room, tmp_path):
    capture = shutil.copytree(room, tmp_path / "room", ignore=shutil.ignore_patterns("test.txt"))
    options = ["--max-num-iterations", 3, "padgs-data", "--downscale-factor", 4]
    run = train("padgs", capture, tmp_path, *options, "--hold-out", "auto")
    assert sorted(render_dataset(run, tmp_path)) == ["pano04.png", "pano12.png"]
    config = (run / "config.yml").read_text()
    # A run that trained on everything says so, or has no such field.
    for field in ("hold_out: none", ""):
        (run / "config.yml").write_text(config.replace("hold_out: auto", field))
        with pytest.raises(SystemExit, match="holds no views out"):
            evaluate(run, tmp_path)


def test_wrong_poses_stop_training_before_anything_is_written(rig, tmp_path):
    capture = with_poses(rig, tmp_path, opencv_axes)
    with pytest.raises(SystemExit, match=r"\AError: .*copy: wrong axis convention.*\Z"):
        train("packuv", capture, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


@pytest.mark.parametrize("method", ["packuv", "padgs"])
def test_help_lists_no_option_that_does_nothing(method, capsys):
    with pytest.raises(SystemExit):
        call("ns-train", method, "--help")
    text = capsys.readouterr().out
    assert "--machine.seed" in text and "--effort" in text
    idle = (
        "num-devices",
        "dist-url",
        "method-name",
        "rays-per",
        "optimizers",
        "mixed-precision",
        "cache-images",
        "mps",
    )
    assert [word for word in (*idle, "type: ignore") if word in text] == []
