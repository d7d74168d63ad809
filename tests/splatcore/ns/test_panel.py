"""The real viewers, in headless Chromium."""

import json
import math
import shutil
import threading
from unittest import mock

import av
import msgspec
import numpy as np
import pytest
from nerfstudio.viewer.viewer import Viewer
from websockets.sync.client import connect

from dataparsers.reading import read_capture
from dataparsers.samples import write_rig
from packuv_ns.core.scene_file import SceneFile
from splatcore.metrics.change import moving_region
from splatcore.metrics.image import psnr
from tests.support.browser import chromium, differs, opened, serving, until, viewing
from tests.support.commands import packuv, train

HOSTILE = "{document.title='owned'}<b>x"


@pytest.fixture(scope="module")
def browser():
    with chromium() as found:
        yield found


def redness(picture):
    return (picture[..., 0].astype(int) > picture[..., 1:].max(-1) + 80).mean()


def test_the_packuv_panels(browser, packuv_run, rig):
    file = SceneFile(packuv_run / "scene.mkv")
    with viewing(browser, packuv_run) as (page, viewer):
        page.press("PackUV")
        first, atlas = page.settled_scene(), page.picture("Atlas")
        page.enter("Frame", 7)
        until(page.scene, differs(first, 0.3))
        until(lambda: page.picture("Atlas"), differs(atlas, 0.3))

        page.choose("Attribute", "opacity")
        page.choose("Layer", "0")
        expected = file.atlas(6)[13, :, : len(file.header.grid.u_edges)]  # As docs/format.md lays it out.
        until(lambda: page.saved("Atlas")[..., 0], lambda saved: np.array_equal(saved, expected))
        page.press("Open", "Atlas")
        assert np.array_equal(page.picture("Full size")[..., 0], expected)
        page.press("Close")

        view = [view for view in read_capture(rig).views if view.split == "train"][3]
        page.choose("Camera", view.name)
        now, before = view.photo(7).pixels, view.photo(6).pixels
        marked = until(lambda: (page.saved("Motion mask") != now // 2).any(-1), lambda found: found.mean() < 0.5)
        moved = moving_region(now, before)
        assert (marked & moved).sum() > 0.6 * (marked | moved).sum()
        assert all(page.picture(chart).std() > 10 for chart in ("Layers", "PSNR", "Bytes"))
        assert page.row("Frame").locator(".mantine-Slider-mark").count() >= 2

        page.press("Control")
        page.choose("Output type", "dynamic")
        tinted = until(page.scene, lambda shot: 0.003 < redness(shot) < 0.4 and np.median(np.ptp(shot, axis=-1)) < 8)
        page.choose("Output type", "uv layer")
        until(page.scene, differs(tinted, 20))
        page.choose("Output type", "rgb")
        plain = until(page.settled_scene, lambda shot: abs(shot.mean() - first.mean()) < 5)
        page.enter("Between", 0.5)
        until(page.scene, differs(plain, 0.1))
        page.choose("Output type", "trails")
        until(page.scene, lambda shot: shot.mean() < 0.8 * plain.mean())

        page.choose("Speed", "¼×")
        page.press("Play")
        until(page.number("Frame").input_value, lambda frame: frame not in ("7", ""))
        page.press("Pause")
        page.page.get_by_text("Play", exact=True).first.wait_for()
        assert not viewer.pipeline.model.panel._playback.playing


def test_the_padgs_panels(browser, padgs_run, room):
    with viewing(browser, padgs_run) as (page, viewer):
        page.press("PaD-GS")
        report = json.loads((padgs_run / "report.json").read_text())
        page.page.get_by_text(f"{report['anchors']:,} anchors").wait_for()
        first, view = page.settled_scene(), read_capture(room).views[7]
        page.choose("Position", view.name)
        there = until(page.scene, differs(first, 10))

        def likeness():
            shown = page.saved("Panorama").reshape(128, 4, 256, 4, 3).mean((1, 3)).astype(np.uint8)
            return psnr(shown, view.photo().pixels)

        until(likeness, lambda score: score > 21)
        weights, omega = (page.picture(name).sum(-1)[:, 0] for name in ("Weight map", "Distortion map"))
        assert weights[120] > 3 * weights[2] and omega[2] > 3 * omega[120]
        errors, overlay, there = (
            page.picture("Error by latitude"),
            page.picture("With distortion"),
            page.settled_scene(),
        )

        page.enter("τ", 1)
        until(lambda: page.picture("Error by latitude"), differs(errors, 0.5))
        until(lambda: page.picture("With distortion"), differs(overlay, 0.5))
        faded = until(page.scene, differs(there, 0.5))
        page.choose("Draw", "baked")
        until(page.scene, differs(faded, 0.5))
        assert viewer.pipeline.model.scene.scaffold.decoder.tau == 0

        page.press("Control")
        for output in ("distortion", "opacity removed"):
            before = page.settled_scene()
            page.choose("Output type", output)
            until(page.scene, differs(before))


def test_finished_frames_are_scrubbed_while_fitting_goes_on_and_names_stay_text(browser, tmp_path):
    write_rig(capture := tmp_path / "rig", frames=200, cameras=6, width=64, height=36)
    (capture / "videos/cam00.mp4").rename(capture / f"videos/{HOSTILE}.mp4")
    calibration = capture / "transforms.json"
    calibration.write_text(calibration.read_text().replace("cam00", HOSTILE))
    before, steps = sorted(capture.rglob("*")), ["--first-frame-steps", 100, "--frame-steps", 60]
    with serving(browser, "ns-train", "packuv", "--data", capture, *steps, cwd=tmp_path) as page:
        page.press("PackUV")
        atlas = page.picture("Atlas")
        until(page.number("Frame").input_value, lambda frame: int(frame) > 3)
        until(lambda: page.picture("Atlas"), differs(atlas, 0.1))
        page.choose("Camera", HOSTILE)
        page.choose("Attribute", "opacity")
        page.choose("Layer", "0")
        saved = {}
        for _ in range(2):  # The second is of a frame that was written after the file was opened.
            log = next(tmp_path.rglob("scene.jsonl"))
            frame = max(saved, default=0) + 2 + len(log.read_text().splitlines()) * bool(saved)
            until(lambda log=log: len(log.read_text().splitlines()), lambda count, frame=frame: count > frame + 2)
            page.enter("Frame", frame)
            with pytest.warns(match="still being written"), SceneFile(log.with_suffix(".mkv")) as file:
                saved[frame] = expected = file.atlas(frame)[13, :, : len(file.header.grid.u_edges)]
            until(lambda: page.saved("Atlas")[..., 0], lambda found, expected=expected: np.array_equal(found, expected))
        assert page.page.title() != "owned" and page.row("Camera").locator("input").first.input_value() == HOSTILE
    assert sorted(capture.rglob("*")) == before


def test_a_page_that_closes_between_two_steps_does_not_end_the_fit(room, tmp_path):
    update, camera_state, pages = Viewer.update_scene, Viewer.get_camera_state, []

    def opening(viewer, step, *rays):
        if not pages:
            pages.append(connect(f"ws://127.0.0.1:{viewer.viser_server.get_port()}", max_size=None, max_queue=None))
            view = {"wxyz": (1, 0, 0, 0), "position": (0, 0, 0), "look_at": (0, 0, 1), "up_direction": (0, -1, 0)}
            pages[0].send(msgspec.msgpack.encode({"type": "ViewerCameraMessage", "fov": 1, "aspect": 1, **view}))
            until(lambda: viewer.render_statemachines)
        viewer.last_step = -math.inf  # A picture is due.
        update(viewer, step, *rays)

    def closing(viewer, client):
        if threading.current_thread() is threading.main_thread():
            pages[0].close()
            until(lambda: not viewer.render_statemachines)
        return camera_state(viewer, client)

    threads = set(threading.enumerate())
    with mock.patch.multiple(Viewer, update_scene=opening, get_camera_state=closing):
        run = train(
            "padgs",
            room,
            tmp_path,
            "--vis",
            "viewer",
            "--max-num-iterations",
            3,
            "--dagd",
            False,
            "padgs-data",
            "--downscale-factor",
            4,
        )
    assert pages[0].close_code is not None and (run / "report.json").exists()
    assert not [thread for thread in set(threading.enumerate()) - threads if "_refresh" in thread.name]


def test_the_viewer_reports_a_damaged_frame_and_draws_the_others(packuv_run, tmp_path, capsys):
    run = shutil.copytree(packuv_run, tmp_path / "run")
    packuv("relink", run)
    with av.open(run / "scene.mkv") as file:
        last = [bytes(packet) for packet in file.demux(video=0) if packet.size][-1]
    whole = (run / "scene.mkv").read_bytes()
    (run / "scene.mkv").write_bytes(whole.replace(last, last[:8] + bytes(len(last) - 8)))
    with opened(run) as viewer:
        model, camera = viewer.pipeline.model, viewer.pipeline.datamanager.train_dataset.cameras[:1]
        slider = model.panel._playback._slider
        slider.value = model.source.frames[-1]
        assert model.panel.shown(camera)["accumulation"].max() == 0 and "is damaged" in capsys.readouterr().err
        slider.value = model.source.frames[-2]
        assert model.panel.shown(camera)["accumulation"].mean() > 0.9
