"""The browser player, on published runs: its size, speed and memory, and its pictures against ours.

python -m benchmarks.player clip PACKUV_RUN
python -m benchmarks.player tour PADGS_RUN CAPTURE
python -m benchmarks.player screenshot PACKUV_RUN PADGS_RUN docs/player.jpg
"""

import gzip
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import psutil
import tyro
from PIL import Image
from playwright.sync_api import Browser

import packuv_ns
import padgs_ns
from dataparsers.record import CameraRecord
from packuv_ns.core.format.forms import NO_BASE, ChangeRecord
from packuv_ns.core.format.records import SEEK_INTERVAL
from splatcore.cameras.camera import Camera
from splatcore.io.run_folder import RECORD
from splatcore.io.splat_files import read_splats
from splatcore.metrics.image import psnr
from splatcore.publish.manifest import Manifest
from splatcore.render.rigid import in_axes
from tests.support import WEB
from tests.support.browser import FLAGS, chromium, pixels, until
from tests.support.commands import packuv, padgs
from tests.support.player import Host, Watcher, checksums, firefox, hosting, opened, write_probe

SIZE, SMALL = (960, 540), (160, 90)
LINK = 0.04, 50e6 / 8  # seconds of latency, and bytes a second
LONG = 8010  # frames
# Notes when each of the decoder's pictures reaches the page.
SHEETS = """
window.sheets = [];
window.Worker = class extends Worker {
  constructor(url) {
    super(url);
    this.addEventListener("message", ({ data }) => data.sheet && sheets.push(performance.now()));
  }
}
"""


@contextmanager
def published(command: object, run: Path) -> Iterator[tuple[Path, Manifest, Host, Browser]]:
    with tempfile.TemporaryDirectory() as folder, hosting(folder) as host, chromium() as browser:
        command("publish", run, site := Path(folder, "site"))
        print(f"The player is {len(gzip.compress((site / 'splat-player.js').read_bytes())) / 1e6:.2f} MB compressed.")
        yield site, msgspec.json.decode((site / "scene.json").read_bytes(), type=Manifest), host, browser


def views(manifest: Manifest, cameras: list[Camera]) -> list[Camera]:
    """The opening view, and its lens in the places of these cameras."""
    first = manifest.start.camera(np.array(manifest.axes[2]), *SIZE)
    return [first, *(replace(camera, lens=first.lens) for camera in cameras)]


def clip(run: Path, /) -> None:
    with published(packuv, run) as (site, manifest, host, browser), packuv_ns.open(run) as scene:
        probe, expected = f"{host.url(write_probe(host.folder))}?site=site", [checksums(scene)]
        for name, visit in (("Chromium", lambda url: _visit(browser, url)), ("Firefox", firefox)):
            with visit(probe):
                same = host.posts.get(timeout=60) == expected
            with visit(f"{probe}&rounds=10"):
                ((whole, halves),) = host.posts.get(timeout=60)
            print(f"{name}: the same integers: {same}; {whole:.0f} frames a second, or {halves:.0f} with half-frames.")

        cameras = views(manifest, [view.camera for view in CameraRecord.load(run / RECORD).views("test")])
        times = np.linspace(0, len(scene) - 1, len(cameras)).tolist()
        with opened(browser, host, site, size=SIZE) as watcher:
            pairs = zip(cameras, times, strict=True)
            scores = [
                psnr(watcher.look(c).seek(t / scene.fps).picture(), scene.render(c, t).pixels()) for c, t in pairs
            ]
        print(f"Against our pictures: {min(scores):.1f} to {max(scores):.1f} dB.")

        host.latency, host.bytes_a_second = LINK
        waits = [_first_picture(browser, host, site) for _ in range(5)]
        print(f"From asking for scene.json to the first frame decoded: {statistics.median(waits):.2f} s.")
        host.latency, host.bytes_a_second = 0, float("inf")
        print(f"The main thread, with the engine: {1000 * _main_thread(browser, host, site):.1f} ms a picture.")
        _lengthen(site, manifest, scene)
        print(f"The page's MiB at every 210th frame: {_memory(host, site)}.")


@contextmanager
def _visit(browser: Browser, url: str) -> Iterator[None]:
    with browser.new_page() as page:
        page.goto(url)
        yield


def _first_picture(browser: Browser, host: Host, site: Path) -> float:
    with opened(browser, host, site, scripts=[SHEETS]) as watcher:
        asked = "performance.getEntriesByType('resource').find((each) => each.name.endsWith('scene.json')).startTime"
        return watcher(f"sheets[0] - {asked}") / 1000


def _lengthen(site: Path, manifest: Manifest, scene: packuv_ns.SceneFile) -> None:
    """Repeat the clip's first group under new numbers."""
    records = list(scene.records(range(SEEK_INTERVAL)))
    for first in range(0, LONG, SEEK_INTERVAL):
        group = [ChangeRecord(first + r.index, r.base + first * (r.base != NO_BASE), r.changes) for r in records]
        (site / f"frames/{first}.bin").write_bytes(b"".join(r.to_bytes(manifest.clip.header).data for r in group))
    manifest.clip.frames = LONG
    (site / "scene.json").write_bytes(msgspec.json.encode(manifest))


def _main_thread(browser: Browser, host: Host, site: Path) -> float:
    """Return its CPU seconds for each picture. Drawing is in software, so the picture is small."""
    with Watcher(browser, host.url(site / "index.html"), SMALL, [SHEETS]).hear("loadeddata") as watcher:
        session = watcher.page.context.new_cdp_session(watcher.page)
        watcher.page.wait_for_timeout(3000)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        watcher("sheets.splice(0)")
        watcher.page.wait_for_timeout(10_000)
        metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
        return metrics["TaskDuration"] / watcher("sheets.length")


def _memory(host: Host, site: Path) -> list[int]:
    """Return the page's MiB as it plays, in a browser that no debugger is attached to: that would keep each file."""
    line = [shutil.which("chromium"), "--headless", *FLAGS, *["--no-sandbox"] * (os.geteuid() == 0)]
    line += [
        f"--user-data-dir={host.folder / 'profile'}",
        f"--window-size={SMALL[0]},{SMALL[1]}",
        host.url(site / "index.html"),
    ]
    with psutil.Popen(line, stderr=subprocess.DEVNULL) as process:
        found = []
        for first in range(LONG - SEEK_INTERVAL, 0, -7 * SEEK_INTERVAL)[::-1]:
            until(lambda first=first: f"{first}.bin" in host.frames_asked())
            pages = [each for each in process.children(True) if "--type=renderer" in " ".join(each.cmdline())]
            found.append(max(each.memory_full_info().uss for each in pages) >> 20)
        process.terminate()
    return found


def tour(run: Path, capture: Path, /) -> None:
    with published(padgs, run) as (site, manifest, host, browser):
        scene, held_out = padgs_ns.open(run), CameraRecord.load(run / RECORD).views("test")
        subprocess.run(
            [WEB / "node_modules/.bin/splat-transform", "-q", "scene.sog", "../read.ply"], cwd=site, check=True
        )
        read = in_axes(read_splats(site.parent / "read.ply"), np.eye(3), np.negative(manifest.tour.origin))
        sources = {view.name: view for view in padgs_ns.read_capture(capture).views}
        photos = [replace(sources[view.name], camera=view.camera).photo() for view in held_out]
        for name, gaussians in (("PLY", scene.baked), ("SOG", read)):
            scores = [psnr(scene.render(each.camera, gaussians).pixels(), each.pixels, each.mask) for each in photos]
            print(f"The {name} scores {np.mean(scores):.2f} dB on the held-out panoramas.")
        with opened(browser, host, site, "", size=SIZE) as watcher:
            cameras = views(manifest, [view.camera for view in held_out])
            scores = [psnr(watcher.look(each).picture(), scene.render(each, scene.baked).pixels()) for each in cameras]
        print(f"Against our pictures of the PLY: {min(scores):.1f} to {max(scores):.1f} dB.")


def screenshot(packuv_run: Path, padgs_run: Path, out: Path, /) -> None:
    shots = []
    for command, run in ((packuv, packuv_run), (padgs, padgs_run)):
        with (
            published(command, run) as (site, _, host, browser),
            opened(browser, host, site, "#t=1", size=(720, 450)) as watcher,
        ):
            watcher.picture()
            shots.append(pixels(watcher.page.screenshot()))
    Image.fromarray(np.hstack(shots)).save(out, quality=85)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"clip": clip, "tour": tour, "screenshot": screenshot})
