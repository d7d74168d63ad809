"""Every `ns-render` route and camera type, `ns-export`, and runs that have moved or lost their capture."""

import gzip
import io
import json
import re
import shlex
import shutil
from unittest import mock

import av
import gsply
import numpy as np
import pytest
import torch
from nerfstudio.cameras.camera_paths import get_path_from_json, get_spiral_path
from nerfstudio.configs.base_config import ViewerConfig
from nerfstudio.data.scene_box import OrientedBox
from nerfstudio.utils.eval_utils import eval_setup
from nerfstudio.viewer.viewer import Viewer
from PIL import Image
from scipy.spatial.transform import Rotation

from dataparsers import reading as detect
from dataparsers.reading import read_capture
from packuv_ns.core.scene_file import SceneFile
from packuv_ns.model import PackUVModel
from padgs_ns.model import PaDGSModel
from splatcore.metrics.image import psnr
from splatcore.ns.world import ViewerWorld
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import to_bytes
from splatcore.render.rasterizer import render
from tests.support.commands import call, evaluate, packuv
from tests.test_released import RELEASED

both_methods = pytest.mark.parametrize(
    ("run", "capture"), [("packuv_run", "rig"), ("padgs_run", "room")], indirect=True
)
IMAGES = ["--output-format", "images", "--image-format", "png"]


@pytest.fixture
def run(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def capture(request):
    return request.getfixturevalue(request.param)


def views_of(capture, split):
    return [view for view in read_capture(capture).views if view.split == split]


def world_of(capture):
    return ViewerWorld.around([view.camera for view in views_of(capture, "train")])


def rendered(route, run, folder, *options):
    shutil.rmtree(folder / "out", ignore_errors=True)
    call("ns-render", route, "--load-config", run / "config.yml", "--output-path", folder / "out", *IMAGES, *options)
    return [np.array(Image.open(path)) for path in sorted(folder.glob("out/*.png"))]


def write_path(folder, poses, size, kind="perspective", fov=60, **extra):
    cameras = [{"camera_to_world": [*np.ravel(pose).tolist(), 0, 0, 0, 1], "fov": fov} for pose in poses]
    path = {"camera_type": kind, "render_width": size[0], "render_height": size[1], "seconds": 1, **extra}
    (folder / "path.json").write_text(json.dumps(path | {"camera_path": cameras}))
    return folder / "path.json"


def along(path, run, *options):
    return rendered("camera-path", run, path.parent, "--camera-path-filename", path, *options)


def standing_at(view, capture, folder, count=1, **extra):
    """A path that stays at one of the capture's cameras."""
    lens, pose = view.camera.lens, world_of(capture).to_nerfstudio([view.camera]).camera_to_worlds[0]
    kind, fov = "equirectangular" if lens.panoramic else "perspective", np.degrees(2 * np.arctan(lens.cy / lens.fy))
    return write_path(folder, [pose] * count, (lens.width, lens.height), kind, fov, **extra)


def frame_shown(picture, run, camera):
    """The one frame of the file that gives this picture."""
    with SceneFile(run / "scene.mkv") as scene:
        drawn = [render(frame, camera, scene.near).pixels() for frame in scene]
        (index,) = [index for index, expected in enumerate(drawn) if psnr(picture, expected) > 48]
        return scene.first_frame + index


def show_beacons(monkeypatch, world, points):
    """Both methods draw only a red, a green and a blue ball, at these points of the viewer's world."""
    means = torch.tensor(np.array(points) @ world.axes / world.scale + world.centre).float()
    balls = Gaussians.spheres(means, torch.full((3,), 0.012 / world.scale), torch.eye(3), 0.9, 0)
    for model in (PackUVModel, PaDGSModel):
        monkeypatch.setattr(model, "gaussians", lambda self, camera: balls)
        monkeypatch.setattr(model, "near_plane", lambda self: 0.01)


def centroids(picture):
    """Each colour's row and column."""
    weights = picture[..., :3] / picture[..., :3].sum((0, 1))
    return np.einsum("hwc,ihw->ci", weights, np.indices(picture.shape[:2]) + 0.5)


def misses(picture, camera, points):
    """How far nerfstudio's rays through each ball's pixels pass from its point, on average."""
    rays = camera.generate_rays(0, keep_shape=True)
    offsets, directions = np.array(points)[:, None, None] - rays.origins.numpy(), rays.directions.numpy()
    aside = offsets - (offsets * directions).sum(-1, keepdims=True).clip(min=0) * directions
    weights = picture * np.linalg.norm(np.cross(*np.gradient(directions, axis=(0, 1))), axis=-1, keepdims=True)
    return np.linalg.norm(np.einsum("hwc,chwk->ck", weights / weights.sum((0, 1)), aside), axis=1)


POSE = np.column_stack([Rotation.from_euler("xyz", [1.2, 0.3, -0.8]).as_matrix(), [0.1, -0.2, 0.05]])
AHEAD = [(0.02, 0.01, -0.25), (-0.2, 0.15, -0.5), (0.25, -0.1, -0.4)]
AROUND = [(0.02, 0.01, -0.25), (-0.3, 0.3, 0.3), (0.4, -0.1, 0.1)]


@both_methods
@pytest.mark.parametrize("kind", ["perspective", "fisheye", "equirectangular", "omnidirectional", "vr180"])
def test_each_camera_type_draws_along_nerfstudios_rays(kind, run, capture, tmp_path, monkeypatch):
    points = [POSE @ [*point, 1] for point in (AHEAD if kind in ("perspective", "vr180") else AROUND)]
    show_beacons(monkeypatch, world_of(capture), points)
    size, stereo = (96, 96) if kind == "vr180" else (192, 96), kind in ("omnidirectional", "vr180")
    path = write_path(tmp_path, [np.eye(4)[:3], POSE], size, kind, fov=125 if kind == "fisheye" else 60)
    picture, camera = along(path, run)[1], get_path_from_json(json.loads(path.read_text()))[1:]
    eyes = np.split(picture, 1 + stereo, axis=int(kind == "vr180"))
    for eye in eyes:
        assert misses(eye, camera, points).max() < 0.002  # The eyes are 0.064 apart.
        camera.camera_type = camera.camera_type + 1
    if stereo:
        (left_row, left_column), (right_row, right_column) = (centroids(eye)[0] for eye in eyes)
        assert left_column - right_column == pytest.approx(2 * 0.032 / 0.25 * 96 / np.pi, abs=0.15)
        assert left_row == pytest.approx(right_row, abs=0.1)


def test_scaling_a_pose_moves_the_eyes_apart_and_a_stereo_video_holds_both(padgs_run, room, tmp_path, monkeypatch):
    show_beacons(monkeypatch, world_of(room), [POSE @ [*point, 1] for point in AHEAD])
    path = write_path(tmp_path, [POSE * [0.5, 0.5, 0.5, 1]] * 2, (192, 96), "omnidirectional")
    options = ["--camera-path-filename", path, "--output-path", tmp_path / "video.mp4"]
    call("ns-render", "camera-path", "--load-config", padgs_run / "config.yml", *options)
    with av.open(tmp_path / "video.mp4") as video:
        _, picture = (frame.to_ndarray(format="rgb24") for frame in video.decode())
    left, right = (centroids(eye * (eye > 40))[0, 1] for eye in np.split(picture, 2))
    assert left - right == pytest.approx(0.032 / 0.25 * 96 / np.pi, abs=0.5)


@both_methods
def test_a_path_is_cropped_over_its_background_and_gives_depth(run, capture, tmp_path, monkeypatch):
    points = [POSE @ [*point, 1] for point in AROUND]
    show_beacons(monkeypatch, world_of(capture), points)
    grey = ["--colormap-options.colormap", "gray", "--depth-near-plane", 0, "--depth-far-plane", 1]
    path = write_path(tmp_path, [POSE], (192, 96), "fisheye", 125)
    rgb, depth, alpha = np.split(
        along(path, run, "--rendered-output-names", "rgb", "depth", "accumulation", *grey)[0], 3, 1
    )
    for (row, column), point in zip(centroids(rgb).astype(int), AROUND, strict=True):
        found = 1 - (255 - int(depth[row, column, 0])) / int(alpha[row, column, 0])  # nerfstudio lays it over white.
        assert found == pytest.approx(np.linalg.norm(point), abs=0.02)
    (rgba,) = along(path, run, "--rendered-output-names", "rgba")
    assert np.array_equal(rgba[..., 3], alpha[..., 0]) and rgba[rgba[..., 3] > 50, :3].max(1).min() > 250

    crop = {"crop_center": [*points[1]], "crop_scale": [0.1] * 3, "crop_bg_color": {"r": 0, "g": 0, "b": 255}}
    (cropped,) = along(write_path(tmp_path, [POSE], (192, 96), "fisheye", 125, crop=crop), run)
    assert not cropped[..., 0].any() and np.array_equal(cropped[..., 1], rgb[..., 1]) and cropped[0, 0, 2] == 255


@both_methods
def test_interpolate_spiral_and_dataset_draw_along_nerfstudios_rays(run, capture, tmp_path, monkeypatch):
    world, views = world_of(capture), views_of(capture, "test")
    cameras = world.to_nerfstudio([view.camera for view in views])
    pose = cameras.camera_to_worlds[0].double().numpy()
    points = [pose @ [x, y, -0.8, 1] for x, y in ((0, 0), (0.15, 0), (0, 0.08))]
    show_beacons(monkeypatch, world, points)
    pictures = rendered("interpolate", run, tmp_path, "--interpolation-steps", 3)
    assert len(pictures) == 3 and misses(pictures[0], cameras[:1], points).max() < 0.002

    pictures = rendered("spiral", run, tmp_path, "--seconds", 1, "--frame-rate", 3, "--radius", 0.02)
    start = eval_setup(run / "config.yml")[1].datamanager.eval_dataloader.get_camera(0)[0]
    spiral = get_spiral_path(start, steps=3, radius=0.02)
    assert len(pictures) == 3
    for index, picture in enumerate(pictures):
        assert misses(picture, spiral[index : index + 1], points).max() < 0.002
        red, green, _ = centroids(picture)
        assert green[0] == pytest.approx(red[0], abs=0.2) and green[1] > red[1], "it is upright"

    options = ["--output-path", tmp_path, "--image-format", "png", "--rendered-output-names", "rgb", "raw-depth"]
    call("ns-render", "dataset", "--load-config", run / "config.yml", *options)
    picture = np.array(Image.open(min(tmp_path.glob("test/rgb/**/*.png"))))
    assert misses(picture, cameras[:1], points).max() < 0.002
    depth = np.load(io.BytesIO(gzip.decompress(min(tmp_path.glob("test/raw-depth/**/*.gz")).read_bytes())))
    assert depth[*centroids(picture)[0].astype(int)] == pytest.approx(0.8 / world.scale, rel=1e-3)


def test_a_path_plays_by_its_times_or_shows_the_chosen_frame(packuv_run, rig, tmp_path, monkeypatch, capsys):
    view = views_of(rig, "test")[0]
    path = standing_at(view, rig, tmp_path, 3)
    packuv("retime", path, tmp_path / "play")
    with SceneFile(packuv_run / "scene.mkv") as scene:
        for picture, time in zip(along(tmp_path / "play", packuv_run), (0, 3.5, 7), strict=True):
            assert psnr(picture, scene.render(view.camera, time).pixels()) > 48
    assert "PACKUV_FRAME" not in capsys.readouterr().out

    def frames(path):
        return [frame_shown(picture, packuv_run, view.camera) for picture in along(path, packuv_run)]

    monkeypatch.setenv("PACKUV_FRAME", "6")
    assert frames(path) == [6, 6, 6] and capsys.readouterr().out.count("frame 6") == 1
    packuv("retime", path, tmp_path / "hold", "--hold", 3)
    assert frames(tmp_path / "hold") == [3, 3, 3] and "PACKUV_FRAME" not in capsys.readouterr().out
    packuv("retime", path, tmp_path / "early", "--hold", 0)
    with pytest.raises(SystemExit, match="no frame 0: it holds 1 to 8"):
        frames(tmp_path / "early")
    for bad in ("9", "-1", "last"):
        monkeypatch.setenv("PACKUV_FRAME", bad)
        with pytest.raises(SystemExit, match="from 1 to 8"):
            frames(path)


def test_a_spiral_plays_the_clip(packuv_run, rig, tmp_path):
    pictures = rendered("spiral", packuv_run, tmp_path, "--seconds", 1, "--frame-rate", 2, "--radius", 0)
    assert [frame_shown(picture, packuv_run, views_of(rig, "test")[0].camera) for picture in pictures] == [1, 8]


def test_the_nearest_camera_is_shown_at_the_same_frame(packuv_run, rig, tmp_path):
    view = views_of(rig, "train")[3]
    packuv("retime", standing_at(view, rig, tmp_path, 2), tmp_path / "play")
    pictures = along(tmp_path / "play", packuv_run, "--render-nearest-camera", "True")
    for frame, picture in zip((1, 8), pictures, strict=True):
        assert psnr(np.split(picture, 2, 1)[1], view.photo(frame).pixels) > 48


def test_retime_refuses_bad_input_and_replaces_nothing(tmp_path):
    path, out = write_path(tmp_path, [POSE], (8, 8)), tmp_path / "out.json"
    before = path.read_bytes()
    for text, message in {"{": "not JSON", "[]": "not a camera path", '{"camera_path": [1]}': "not a camera"}.items():
        (tmp_path / "bad").write_text(text)
        with pytest.raises(SystemExit, match=message):
            packuv("retime", tmp_path / "bad", out)
    for arguments, message in {
        (out, out): "No such",
        (path, path): "exists",
        (path, out, "--hold", -1): "from 0",
    }.items():
        with pytest.raises(SystemExit, match=message):
            packuv("retime", *arguments)
    assert path.read_bytes() == before and not out.exists()


def exported(run, folder, *options):
    call("ns-export", "gaussian-splat", "--load-config", run / "config.yml", "--output-dir", folder, *options)
    return gsply.plyread(str(folder / "splat.ply")).means


def test_the_chosen_frame_is_exported(packuv_run, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PACKUV_FRAME", "7")
    frame = SceneFile(packuv_run / "scene.mkv")[6]
    assert np.array_equal(exported(packuv_run, tmp_path), frame.means[frame.logits > -5.5373])
    assert capsys.readouterr().out.count("frame 7") == 1


@pytest.fixture
def moved(run, tmp_path):
    """A copy of a run, whose config.yml names a folder and a capture that are both gone."""
    copy = shutil.copytree(run, tmp_path / "a copy")
    text = (copy / "config.yml").read_text()
    (copy / "config.yml").write_text(re.sub(r"\b(runs|captures)\d+\b", "gone", text))
    with pytest.raises(SystemExit, match="relink"):
        eval_setup(copy / "config.yml")
    packuv("relink", copy)
    return copy


@both_methods
def test_a_moved_run_renders_and_exports_without_its_capture(moved, run, capture, tmp_path):
    view = views_of(capture, "test")[0]
    (picture,) = along(standing_at(view, capture, tmp_path), moved)
    assert psnr(picture, view.photo(int(not view.camera.lens.panoramic)).pixels) > 25

    call("ns-export", "cameras", "--load-config", moved / "config.yml", "--output-dir", tmp_path)
    given = json.loads((capture / "transforms.json").read_text())["frames"]
    poses = {frame["file_path"].split("/")[-1][:-4]: frame["transform_matrix"][:3] for frame in given}
    for name, split in (("train", "train"), ("eval", "test")):
        frames = json.loads((tmp_path / f"transforms_{name}.json").read_text())
        for frame, view in zip(frames, views_of(capture, split), strict=True):
            assert frame["file_path"].startswith(view.name)
            np.testing.assert_allclose(frame["transform"], poses[view.name], atol=1e-5)

    for command in (["ns-eval"], ["ns-render", "dataset"]):
        with pytest.raises(SystemExit, match=r"\AError: This needs the run's capture.*relink.*\Z"):
            call(*command, "--load-config", moved / "config.yml", "--output-path", tmp_path / "scores.json")
    packuv("relink", moved / "config.yml", "--data", capture)
    assert evaluate(moved, tmp_path)["psnr"] > 25


@both_methods
def test_the_viewer_opens_without_a_capture_and_prints_an_export_of_what_it_shows(moved, capture, tmp_path):
    """Reading no capture, and one picture for each camera, it starts in the same time for a clip of any length."""
    box = (-0.8, -0.7, -0.3), (0.3, 0.2, 1.0), (12.0, 9.0, 0.8)
    with mock.patch.object(detect, "read_capture", side_effect=AssertionError):
        pipeline = eval_setup(moved / "config.yml")[1]
        data, config = pipeline.datamanager, ViewerConfig(websocket_host="127.0.0.1")
        viewer = Viewer(config, moved / "log.txt", data.get_datapath(), pipeline)
        try:
            viewer.init_scene(data.train_dataset, "completed", data.eval_dataset)
            panel, event = viewer.control_panel, mock.MagicMock()
            panel.crop_viewport = True
            panel._crop_center.value, panel._crop_rot.value, panel._crop_scale.value = box
            buttons = viewer.viser_server.gui._gui_input_handle_from_id.values()
            _, button = (
                button for button in buttons if button._impl.label == "Generate Command"
            )  # One is the Render tab's.
            button._impl.update_cb[0](event)
        finally:
            viewer.viser_server.stop()
    assert viewer.datapath == moved and len(viewer.camera_handles) == len(views_of(capture, "train"))
    view = views_of(capture, "train")[-1]
    thumbnail = to_bytes(data.train_dataset[len(viewer.camera_handles) - 1]["image"])
    photo = Image.fromarray(view.photo(int(data.includes_time)).pixels).resize(thumbnail.shape[1::-1])
    assert psnr(thumbnail, np.array(photo)) > 25

    command = event.client.gui.add_markdown.call_args.args[0].split("```")[1]
    means = exported(moved, tmp_path, *shlex.split(command[command.index("--obb") :]))
    everything = pipeline.model.gaussians(None)
    inside = OrientedBox.from_params(*box).within(world_of(capture).points(everything.means))
    shown = inside & (everything.logits > -5.5373)
    assert 50 < len(means) < 0.9 * len(everything) and np.array_equal(means, everything.means[shown].detach())


@pytest.mark.parametrize(("method", "name"), [("packuv", "rig"), ("padgs", "room")])
def test_relinking_frees_a_released_run_from_its_capture(method, name, rig, room, tmp_path):
    run = shutil.copytree(RELEASED / "1/outputs" / name / method / "run", tmp_path / "run")
    capture, before = shutil.copytree(RELEASED / "1" / name, tmp_path / name), (run / "config.yml").read_bytes()
    for folder, message in ((run, "name it with --data"), (capture, "config.yml cannot be read")):
        with pytest.raises(SystemExit, match=message):
            packuv("relink", folder)
    assert (run / "config.yml").read_bytes() == before
    packuv("relink", run, "--data", capture)
    expected = json.loads((RELEASED / "1/expected.json").read_text())[method]["psnr"]
    assert evaluate(run, tmp_path)["psnr"] == pytest.approx(expected, abs=0.02)
    before = (run / "config.yml").read_bytes()
    with pytest.raises(SystemExit, match="not this run's capture"):
        packuv("relink", run, "--data", {"rig": rig, "room": room}[name])
    assert (run / "config.yml").read_bytes() == before

    shutil.rmtree(capture)
    assert len(exported(run, tmp_path)) > 100


def test_with_no_views_held_out_the_training_cameras_serve(tmp_path):
    folder = shutil.copytree(RELEASED / "1", tmp_path / "release", ignore=shutil.ignore_patterns("test.txt"))
    run = folder / "outputs/room/padgs/run"
    packuv("relink", run, "--data", folder / "room")
    assert len(rendered("interpolate", run, tmp_path, "--interpolation-steps", 2)) == 2 * 4
    assert len(rendered("spiral", run, tmp_path, "--seconds", 1, "--frame-rate", 2)) == 2
    call("ns-export", "cameras", "--load-config", run / "config.yml", "--output-dir", tmp_path)
    assert [path.name for path in tmp_path.glob("*.json")] == ["transforms_train.json"]
