"""A released run goes on where its capture is only read differently, and not where it is another capture."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import packuv_ns
import padgs_ns
from dataparsers import reading
from dataparsers.reading import read_capture
from dataparsers.record import CameraRecord
from dataparsers.rereading import as_recorded, require_same_capture
from packuv_ns.core.scene_file import SceneFile
from splatcore.errors import InputError
from tests.support.capture_writers import edit_json, save_image, save_video
from tests.support.commands import call, evaluate, packuv, padgs
from tests.support.releases import run_folder
from tests.test_released import RECORDED, atlases, unpacked

RUN = run_folder(RECORDED, "packuv-stopped")


def hlg_to_display(pixels):
    """ITU-R BT.2100's inverse curve, BT.2020's primaries to BT.709's, and a display's gamma."""
    signal = pixels / 255
    light = np.where(signal < 0.5, signal**2 / 3, (np.exp((signal - 0.55991) / 0.17883) + 0.28467) / 12)
    light = light @ np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]).T
    return (255 * (3 * light).clip(0, 1) ** (1 / 2.2)).astype(np.uint8)


def with_videos(folder, change, **options):
    """Give each camera the frames `change(its frames, every camera's frames)`."""
    views = read_capture(RECORDED / "rig").views
    clips = [np.stack([view.photo(frame).pixels for frame in range(5)]) for view in views]
    for view, clip in zip(views, clips, strict=True):
        frames = np.ascontiguousarray(change(clip, clips))
        save_video(folder / "videos" / f"{view.name}.mp4", frames, **{"rate": 30, **options})


def woven(clip, clips):
    return np.where(np.arange(36)[:, None, None] % 2, clip, np.roll(clip, -1, 0))


def matted(clip, clips):
    return clip * (np.hypot(*np.ogrid[-18:18, -32:32]) < 16)[..., None]


def swap_poses(content):
    first, second = content["frames"][:2]
    first["transform_matrix"], second["transform_matrix"] = second["transform_matrix"], first["transform_matrix"]


def check(rig):
    require_same_capture(read_capture(rig), CameraRecord.load(RUN / "cameras.pt"), RUN)


@pytest.fixture
def release(tmp_path):
    return unpacked(RECORDED, tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda clip, clips: hlg_to_display(clip),
        woven,
        matted,
        lambda clip, clips: clip[:, ::-1, ::-1],
        lambda clip, clips: clip[:, :, ::-1],
        lambda clip, clips: clip[1:] if clip is clips[0] else clip[:4],
    ],
    ids=["hdr", "fields", "alpha", "upside down", "mirrored", "one clock"],
)
def test_pictures_that_are_decoded_differently_are_the_same_capture(change, release):
    with_videos(release / "rig", change)
    check(release / "rig")


@pytest.mark.parametrize(
    "change",
    [
        lambda clip, clips: 255 - clip,
        lambda clip, clips: 0 * clip,
        lambda clip, clips: clips[1] if clip is clips[0] else clip,
    ],
    ids=["negatives", "black", "one other video"],
)
def test_other_pictures_are_another_capture(change, release):
    with_videos(release / "rig", change)
    with pytest.raises(InputError, match="not those that this run was fitted to: cam0. shows something else"):
        check(release / "rig")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (swap_poses, "fitted to wrong poses: cam00 had the pose of cam01"),
        (lambda content: content["frames"][1]["transform_matrix"][2].__setitem__(3, 2), "wrong poses: cam01 had anoth"),
        (lambda content: content.update(fl_x=60, fl_y=60), "cam00 has another lens"),
        (lambda content: content["frames"].pop(1), "it has no cam01"),
    ],
)
def test_other_cameras_are_refused_with_the_cause_and_the_run_is_left_alone(edit, cause, release):
    run = run_folder(release, "packuv-stopped")
    edit_json(release / "rig/transforms.json", edit)
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    with pytest.raises(SystemExit, match=cause):
        call("ns-train", "packuv", "--load-dir", run)
    assert {path: path.read_bytes() for path in run.rglob("*") if path.is_file()} == before


def test_a_clip_resumes_under_many_corrections_at_once(release, tmp_path):
    rig, run = release / "rig", run_folder(release, "packuv-stopped")
    with_videos(rig, lambda clip, clips: (255 * (clip / 255) ** 1.05).astype(np.uint8), rate=25)
    edit_json(rig / "transforms.json", lambda content: content.update(cx=32.5, cy=18.5))
    save_image(rig / "masks/cam01.png", np.tile((np.arange(64) > 5) * np.uint8(255), (36, 1)))
    (rig / "test.txt").write_text("cam01\n")
    stored = atlases(run)
    for frames in ("0:4", "0:"):
        packuv_ns.fit(rig, run, resume=True, frames=frames, check_pictures=False)
    assert len(atlases(run)) == 5 and atlases(run)[:3] == stored and SceneFile(run / "scene.mkv").fps == 25
    assert [view.name for view in CameraRecord.load(run / "cameras.pt").views("test")] == ["cam02", "cam04"]
    unbroken = evaluate(run_folder(release, "packuv-finished"), tmp_path)
    assert evaluate(run, tmp_path)["psnr"] > unbroken["psnr"] - 0.3


def test_panoramas_resume_in_other_colours(release):
    run = run_folder(release, "padgs-stopped")
    for file in (release / "room/images").iterdir():
        save_image(file, hlg_to_display(np.array(Image.open(file))))
    padgs_ns.fit(release / "room", run, resume=True)
    assert json.loads((run / "report.json").read_text())["gaussians"] > 0


def test_a_capture_that_is_now_recentred_is_put_back_in_the_runs_world():
    capture, origin = read_capture(RECORDED / "rig"), np.array([3.0, -2.0, 1.0])
    cameras = [view.camera for view in capture.views]
    moved = [replace(each, translation=-each.rotation @ (each.centre - origin)) for each in cameras]
    views = tuple(replace(view, camera=camera) for view, camera in zip(capture.views, moved, strict=True))
    recentred, record = replace(capture, views=views, origin=tuple(origin)), CameraRecord.load(RUN / "cameras.pt")
    require_same_capture(recentred, record, RUN)
    found = as_recorded(recentred, record)
    np.testing.assert_allclose([v.camera.centre for v in found.views], [c.centre for c in cameras], atol=1e-9)
    assert found.origin == (0, 0, 0)


def test_the_origin_of_a_georeferenced_capture_reaches_exports_in_its_world(release, tmp_path, monkeypatch, capsys):
    origin = (4_321_987.123456, 5_412_345.654321, 312.5)
    monkeypatch.setattr(reading, "read_capture", lambda *a, **k: replace(read_capture(*a, **k), origin=origin))
    clip = packuv_ns.fit(release / "rig", tmp_path / "clip", frames=range(2), first_frame_steps=2, frame_steps=1)
    tour = padgs_ns.fit(release / "room", tmp_path / "tour", max_num_iterations=2)
    packuv("transcode", clip / "scene.mkv", tmp_path / "cut.mkv", "--frames", "1:")
    packuv("export", tmp_path / "cut.mkv", tmp_path, "--world", "capture")
    padgs("export", tour, tmp_path / "a.ply", "--world", "capture")
    for kind in ("gaussian-splat", "cameras"):
        call("ns-export", kind, "--load-config", clip / "config.yml", "--output-dir", tmp_path)
    for name in ("origin.json", "a.ply.origin.json", "splat.ply.origin.json"):
        assert tuple(json.loads((tmp_path / name).read_text())["origin"]) == origin
    assert capsys.readouterr().out.count("Add (4321987.123456, 5412345.654321, 312.5)") == 3
    pose = np.array(json.loads((tmp_path / "transforms_train.json").read_text())[0]["transform"])
    np.testing.assert_allclose(pose[:, 3], read_capture(release / "rig").views[0].camera.centre + origin, 0, 1e-6)
