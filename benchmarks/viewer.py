"""The viewer's speed, with headless Chromium as the client, and the pictures in docs/viewer.md.

python -m benchmarks.viewer speed PACKUV_RUN
python -m benchmarks.viewer overhead WORK
python -m benchmarks.viewer screenshots PACKUV_RUN PADGS_RUN docs
"""

import json
import math
import statistics
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from unittest import mock

import tyro
from nerfstudio.viewer.viewer import VISER_NERFSTUDIO_SCALE_RATIO
from viser._scene_api import SceneApi

from dataparsers.samples import write_rig
from tests.support.browser import chromium, until, viewing

WINDOW = (960, 410)  # leaves 640×360 beside the controls
SECONDS = 6


def enter(viewer: object) -> None:
    """Look through a held-out camera."""
    world, (client,) = viewer.pipeline.model.world, until(viewer.viser_server.get_clients).values()
    camera = viewer.pipeline.datamanager.record.views("test")[0].camera
    client.camera.fov = 2 * math.atan(camera.lens.cy / camera.lens.fy)
    client.camera.position = position = (
        VISER_NERFSTUDIO_SCALE_RATIO * world.scale * world.axes @ (camera.centre - world.centre)
    )
    client.camera.look_at = position + world.axes @ camera.forward


def speed(run: Path, /) -> None:
    """Pictures a second while playing, and the time from a scrub to its picture leaving the server."""
    sent, send = [], SceneApi.set_background_image

    def counted(scene: SceneApi, picture: object, *arguments: object, **options: object) -> None:
        send(scene, picture, *arguments, **options)
        sent.append((time.perf_counter(), picture.shape[1::-1]))

    start = time.perf_counter()
    with (
        mock.patch.object(SceneApi, "set_background_image", counted),
        chromium() as browser,
        viewing(browser, run, WINDOW) as (page, viewer),
    ):
        viewer.control_panel._max_res.value, playback = 640, viewer.pipeline.model.panel._playback
        enter(viewer)
        until(lambda: sent and sent[-1][1][0] == 640)
        print(f"First full picture after {time.perf_counter() - start:.1f} s")
        time.sleep(3)
        frames, waits = viewer.pipeline.model.source.frames, []
        for share in (0.9, 0.45, 0.99, 0.2, 0.7, 0.1):
            count, start, playback._slider.value = len(sent), time.perf_counter(), frames[int(share * len(frames))]
            waits.append(until(lambda count=count: sent[count:])[0][0] - start)
            time.sleep(2)
        print(f"A scrub takes {statistics.median(waits):.2f} s, and at worst {max(waits):.2f}")
        page.press("Play")
        time.sleep(1)
        count = len(sent)
        time.sleep(SECONDS)
        print(f"Playing: {(len(sent) - count) / SECONDS:.1f} pictures a second at {sent[-1][1]}")
        playback.pause()


def overhead(work: Path, /, repeats: int = 2) -> None:
    """Fitting with a viewer that has no client, and with no viewer. Opening it counts toward the first frame."""
    write_rig(work / "rig")
    for repeat, vis in product(range(repeats), ("viewer", "tensorboard")):
        place = ["--data", work / "rig", "--output-dir", work / "runs", "--timestamp", f"{vis}{repeat}", "--vis", vis]
        line = [Path(sys.executable).with_name("ns-train"), "packuv", *place, "--first-frame-steps", "600"]
        subprocess.run([*line, "--steps-per-eval-image", "0"], check=True, capture_output=True)
        report = json.loads((work / f"runs/rig/packuv/{vis}{repeat}/report.json").read_text())
        first, *later = (frame["seconds"] for frame in report["frames"])
        print(f"{vis}: the first frame {first:.1f} s, the others {statistics.mean(later):.3f} s each")


def screenshots(packuv_run: Path, padgs_run: Path, out: Path, /) -> None:
    def shoot(page: object, name: str) -> None:
        page.page.add_style_tag(content="img[alt='NerfStudio Logo'] { display: none }")  # It is not fetched.
        time.sleep(6)
        page.page.screenshot(path=out / f"viewer-{name}.jpg", quality=85)

    with chromium() as browser:
        for name, run, tab in (("packuv", packuv_run, "PackUV"), ("padgs", padgs_run, "PaD-GS")):
            with viewing(browser, run, (1500, 1150)) as (page, viewer):
                viewer.control_panel._max_res.value = 1024
                page.press(tab)
                if name == "padgs":
                    page.press("Jump there")
                else:
                    page.enter("Frame", 6)
                    enter(viewer)
                shoot(page, name)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"speed": speed, "overhead": overhead, "screenshots": screenshots})
