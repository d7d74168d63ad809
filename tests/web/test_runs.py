"""Real fits in the player: a tour, and the two `play` commands."""

import re
import shutil
import socket

import av
import msgspec
import numpy as np
import pytest
import requests

import packuv_ns
import padgs_ns
from dataparsers.reading import read_capture
from dataparsers.samples.rig import ball_centre
from packuv_ns.core.delivery.clip_site import DAMAGE, ClipSite
from packuv_ns.core.format.writer import SceneWriter
from splatcore.metrics.image import psnr
from splatcore.publish.manifest import Manifest
from tests.support.browser import listening
from tests.support.commands import packuv, padgs
from tests.support.player import SIZE, Watcher, opened

HOSTILE = "<img src=x onerror=\"document.title='owned'\">$title{0}&amp;"


def described(content):
    manifest = msgspec.json.decode(content, type=Manifest)
    return manifest, manifest.start.camera(np.array(manifest.axes[2]), *SIZE)


def test_panoramas_become_a_tour(browser, host, padgs_run, room, tmp_path):
    padgs("publish", padgs_run, site := tmp_path / "tour", "--title", HOSTILE)
    (manifest, camera), scene = described((site / "scene.json").read_bytes()), padgs_ns.open(padgs_run)
    places = {view.name: view.camera.centre for view in read_capture(room).views}
    assert manifest.tour.height == pytest.approx(np.mean([*places.values()], 0)[2], 0.2), "the floor is at z = 0"
    assert not any(str(padgs_run.parents[4]).encode() in file.read_bytes() for file in site.iterdir())
    manifest.tour.places[0].name = HOSTILE
    (site / "scene.json").write_bytes(msgspec.json.encode(manifest))

    with opened(browser, host, site, "") as watcher:
        page = watcher.page

        def reach(name):
            watcher.until(f"{places[name].tolist()}.every((x, i) => Math.abs(x - player.view.position[i]) < 1e-3)")

        assert min(np.linalg.norm(centre - camera.centre) for centre in places.values()) < 1e-4 and camera.up[2] > 0.99
        assert psnr(watcher.picture(), scene.render(camera, scene.baked).pixels()) > 30
        name = (ring := page.locator("#markers button").first).get_attribute("title")
        ring.dispatch_event("click")
        reach([*places][0] if name == HOSTILE else name)
        plan = page.get_by_role("navigation", name="Plan")
        plan.get_by_role("button", name=HOSTILE).dispatch_event("click")
        reach([*places][0])
        assert page.title() == HOSTILE == page.locator("#status").inner_text()
        watcher.button("Next place").click()
        reach([*places][1])

        # The plan is the floor seen from above: the same distances to one scale, and not mirrored.
        dots = np.array([[(box := dot.bounding_box())["x"], -box["y"]] for dot in plan.get_by_role("button").all()])
        floor = np.array([*places.values()])[:, :2]
        matrix = np.linalg.lstsq(floor - floor.mean(0), dots - dots.mean(0))[0]
        assert np.linalg.det(matrix) > 0 and np.linalg.cond(matrix) < 1.1
        watcher.button("Plan view").click()
        plan.wait_for(state="hidden")

    (site / "scene.sog").write_bytes(b"PK" + bytes(99))
    with Watcher(browser, host.url(site / "index.html")).hear("error") as watcher:
        assert "scene.sog is damaged" in watcher.page.get_by_role("alert").inner_text()


def test_padgs_play_serves_the_tour_and_nothing_from_the_disk(browser, padgs_run):
    with (
        listening("padgs", "play", ".", cwd=padgs_run) as port,
        Watcher(browser, url := f"http://127.0.0.1:{port}") as watcher,
    ):
        assert watcher.hear("loadeddata").picture().std() > 10
        assert requests.get(f"{url}/config.yml", timeout=60).status_code == 404


def test_packuv_play_needs_only_the_file_and_opens_on_what_moves(browser, packuv_run, tmp_path):
    file = shutil.copy(packuv_run / "scene.mkv", tmp_path / f"{HOSTILE}.mkv")
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        packuv_ns.open(file) as scene,
        listening("packuv", "play", file, "--port", taken.getsockname()[1], cwd=tmp_path) as port,
    ):
        manifest, camera = described(requests.get(f"http://127.0.0.1:{port}/scene.json", timeout=60).content)
        assert port > taken.getsockname()[1] and manifest.clip.sound and camera.rotation[0] @ [0, 0, 1] < 0.02
        assert np.linalg.norm(np.subtract(manifest.start.target, ball_centre(1))) < 1.2
        with Watcher(browser, f"http://127.0.0.1:{port}").hear("loadeddata") as watcher:
            assert psnr(watcher.seek(6 / 30).picture(), scene.render(camera, 6).pixels()) > 30
            assert watcher.page.title() == file.name


def test_a_fit_can_be_watched_as_it_grows(browser, clip, tmp_path):
    writer = SceneWriter(tmp_path / "scene.mkv", clip.header, "plain", clip.sound)
    for index in range(6):
        writer.append(clip.texels(index))
    with (
        listening("packuv", "play", ".", cwd=tmp_path) as port,
        Watcher(browser, f"http://127.0.0.1:{port}") as watcher,
    ):
        watcher.hear("loadeddata").until("player.currentTime == player.duration && player.duration >= 5 / 30")
        with writer:
            for index in range(6, 40):
                writer.append(clip.texels(index))
        watcher.until("player.duration == 40 / 30 && player.currentTime > 1.1")
        assert "error" not in watcher("heard")


def test_play_serves_the_frames_before_a_damaged_one_and_then_says_so(packuv_run, tmp_path, capsys):
    with av.open(packuv_run / "scene.mkv") as file:
        third = [bytes(packet) for packet in file.demux(video=0)][2]
    (path := tmp_path / "a.mkv").write_bytes(
        (packuv_run / "scene.mkv").read_bytes().replace(third, third[:8] + bytes(len(third) - 8))
    )
    with packuv_ns.open(path) as damaged, packuv_ns.open(packuv_run) as whole:
        served, expected = (ClipSite(each).played("", False)["frames/0.bin"]() for each in (damaged, whole[:2]))
    assert served == expected + DAMAGE and "Frame 2 of" in capsys.readouterr().err


def test_play_refuses_a_bad_file_or_address(clip, tmp_path):
    with pytest.raises(SystemExit, match=re.escape("missing.mkv cannot be opened")):
        packuv("play", tmp_path / "missing.mkv")
    with pytest.raises(SystemExit, match="Cannot listen on 127.0.0.1:70000"):
        packuv("play", clip.path, "--port", 70000)
    with pytest.raises(SystemExit, match="config.yml cannot be read"):
        padgs("play", tmp_path)
