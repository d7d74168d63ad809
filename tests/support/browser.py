"""The viewers, and their pages in headless Chromium."""

import base64
import io
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from nerfstudio.scripts.viewer import run_viewer
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.support.commands import call

FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking"]
SIZE = (760, 420)
PATIENCE = 60  # seconds
# With no GPU, drawing the page 60 times a second would leave no core for the server.
SLOW_FRAMES = """
window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 120);
window.cancelAnimationFrame = clearTimeout;
"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


def pixels(data):
    return np.array(Image.open(io.BytesIO(data)).convert("RGB"))


def until(read, good=bool):
    deadline = time.monotonic() + PATIENCE
    while not good(found := read()):
        assert time.monotonic() < deadline, f"Still {found!r}"
        time.sleep(0.05)
    return found


def differs(before, by=2):
    return lambda after: after.shape != before.shape or np.abs(after.astype(int) - before).mean() > by


class Page:
    def __init__(self, browser, port, size):
        self.page = page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        page.set_default_timeout(1000 * PATIENCE)
        page.route(
            lambda url: urlsplit(url).scheme.startswith("http") and urlsplit(url).hostname != "127.0.0.1",
            lambda route: route.abort(),
        )
        page.add_init_script(SLOW_FRAMES)
        page.goto(f"http://127.0.0.1:{port}")

    def row(self, label):
        return self.page.locator(f"xpath=//label[text()='{label}']/ancestor::div[.//input or .//button][1]")

    def press(self, text, row=None):
        (self.page if row is None else self.row(row)).get_by_text(text, exact=True).first.dispatch_event("click")
        self._sent()

    def choose(self, label, option):
        self.row(label).locator("input").first.dispatch_event("click")
        self.page.get_by_role("option", name=option, exact=True).dispatch_event("click")
        self._sent()

    def enter(self, label, value):
        """Again if need be: a slider that follows a fit may move between selecting its text and typing."""

        def typed():
            self.number(label).fill(str(value))
            self._sent()
            return self.number(label).input_value()

        until(typed, str(value).__eq__)

    def _sent(self):
        """Of changes less than 50 ms apart, viser's page may send only the last. Its timer fires before ours."""
        self.page.evaluate("new Promise((done) => setTimeout(done, 60))")

    def number(self, label):
        return self.row(label).locator("input:not([type=hidden])").last

    def picture(self, title):
        return pixels(base64.b64decode(self.page.get_by_alt_text(title, exact=True).get_attribute("src").split(",")[1]))

    def scene(self):
        """What is left of the control panel."""
        return pixels(self.page.screenshot(clip={"x": 0, "y": 60, "width": 380, "height": 340}))

    def settled_scene(self):
        shots = [self.scene()]

        def steady(shot):
            shots.append(shot)
            return shot.std() > 10 and len(shots) > 3 and np.array_equal(shot, shots[-4])

        return until(self.scene, steady)

    def saved(self, title):
        self.page.wait_for_timeout(250)  # Chromium drops a burst of downloads.
        with self.page.expect_download() as download:
            self.press("Save", title)
        return pixels(download.value.path().read_bytes())


@contextmanager
def opened(run):
    """`ns-viewer`, in this process."""
    made, make = [], run_viewer.ViewerState
    with (
        mock.patch.object(make, "update_scene", lambda self, step: made.append(self)),
        mock.patch.object(run_viewer, "time", mock.Mock(sleep=mock.Mock(side_effect=StopIteration))),
        pytest.raises(StopIteration),
    ):
        call("ns-viewer", "--load-config", run / "config.yml")
    try:
        yield made[0]
    finally:
        made[0].pipeline.model.panel.close()
        made[0].viser_server.stop()


@contextmanager
def viewing(browser, run, size=SIZE):
    with opened(run) as viewer, (page := Page(browser, viewer.viser_server.get_port(), size)).page:
        page.press("Hide Train Cams")
        yield page, viewer


@contextmanager
def listening(command, *arguments, cwd):
    """A command with its default address, stopped by Ctrl-C. It yields the port."""
    line = [Path(sys.executable).with_name(command), *map(str, arguments)]
    process = psutil.Popen(line, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    try:
        (address,) = until(lambda: [found.laddr for found in process.net_connections() if found.status == "LISTEN"])
        assert address.ip == "127.0.0.1"
        yield address.port
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
        assert "Traceback" not in errors and process.returncode == (130 if command == "ns-train" else 0), errors
    finally:
        if process.poll() is None:
            process.kill()
            print(process.communicate()[1])


@contextmanager
def serving(browser, command, *arguments, cwd, size=SIZE):
    """The viewer's page, which is still open when its command is stopped."""
    with listening(command, *arguments, cwd=cwd) as port:
        yield (page := Page(browser, port, size))
    page.page.close()
