"""The browser player, on published runs: its size, speed and memory, and its pictures against ours.

python -m benchmarks.player clip PACKUV_RUN
python -m benchmarks.player tour PADGS_RUN CAPTURE
"""

import gzip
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
from tests.support.browser import chromium
from tests.support.commands import packuv, padgs
from tests.support.player import Host, Watcher, checksums, firefox, hosting, opened, write_probe

SIZE = (960, 540)
LINK = 0.04, 50e6 / 8  # seconds of latency, and bytes a second
LONG = 2010  # frames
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
        _lengthen(site, manifest, scene)
        _play_through(browser, host, site, scene.fps)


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


def _play_through(browser: Browser, host: Host, site: Path, fps: float) -> None:
    """Drawing is in software, and in another process. A small picture leaves the cores to the rest."""
    with Watcher(browser, host.url(site / "index.html"), (160, 90), [SHEETS]).hear("loadeddata") as watcher:
        session, memory = watcher.page.context.new_cdp_session(watcher.page), []
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        watcher("sheets.splice(0)")
        for frame in range(200, LONG, 200):
            watcher.page.wait_for_timeout(1000 * max(0, frame / fps - watcher("player.currentTime")))
            watcher.until(f"player.currentTime >= {frame / fps}")
            pages = [each for each in psutil.Process().children(True) if "--type=renderer" in " ".join(each.cmdline())]
            memory.append(max(each.memory_full_info().uss for each in pages) >> 20)
        busy = next(
            m["value"] for m in session.send("Performance.getMetrics")["metrics"] if m["name"] == "TaskDuration"
        )
        print(f"The page's MiB after each 200 frames: {memory}.")
        print(f"The main thread, with the engine: {1000 * busy / watcher('sheets.length'):.1f} ms of CPU a picture.")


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


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"clip": clip, "tour": tour})
