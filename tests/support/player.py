"""Published sites: a static host that can misbehave, and the player's page in a browser."""

import functools
import json
import math
import queue
import shutil
import subprocess
import tempfile
import threading
import time
import zlib
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, urlsplit

from tests.support import WEB
from tests.support.browser import PATIENCE, pixels

SIZE = (480, 320)
EVENTS = ["loadeddata", "seeked", "timeupdate", "ended", "error", "waiting", "playing", "durationchange"]
LISTEN = f"""
window.heard = [];
for (const name of {EVENTS}) addEventListener(name, (event) => {{
  if (event.target.localName == "splat-player") heard.push(name);
}}, true);
"""


class Host(ThreadingHTTPServer):
    """Serves a folder and ignores range requests. It notes each path that is asked for, and keeps what is posted."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
        self.folder, self.asked, self.posts = Path(folder), [], queue.Queue()
        self.drops = {}
        """How many more times each file, by name, is to break off halfway."""
        self.gates = {}
        """An event that each file, by name, waits for."""
        self.latency, self.bytes_a_second, self.free = 0, math.inf, 0

    def url(self, path):
        return f"http://127.0.0.1:{self.server_port}/{quote(Path(path).relative_to(self.folder).as_posix())}"

    def frames_asked(self):
        return [Path(path).name for path in self.asked if "/frames/" in path]


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if gate := self.server.gates.get(Path(self.path).name):
            gate.wait(PATIENCE)
        time.sleep(self.server.latency)
        with suppress(ConnectionError):
            super().do_GET()

    def copyfile(self, source, destination):
        host, content, name = self.server, source.read(), Path(self.path).name
        if host.drops.get(name):
            host.drops[name] -= 1
            content = content[: len(content) // 2]
        for start in range(0, len(content), 2**15):
            part = content[start : start + 2**15]
            host.free = max(host.free, time.perf_counter() - 0.005) + len(part) / host.bytes_a_second
            time.sleep(max(0, host.free - time.perf_counter()))
            destination.write(part)

    def do_POST(self):
        self.server.posts.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *parts):
        pass


@contextmanager
def hosting(folder):
    with Host(folder) as host:
        threading.Thread(target=host.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()


class Watcher:
    """The page at a URL. It keeps the page's errors, and whatever it asks of other origins."""

    def __init__(self, browser, url, size=SIZE, scripts=(), **options):
        self.page = page = browser.new_page(viewport={"width": size[0], "height": size[1]}, **options)
        self.faults, origin = [], urlsplit(url).netloc
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", lambda sent: urlsplit(sent.url).netloc in ("", origin) or self.faults.append(sent.url))
        for script in (LISTEN, *scripts):
            page.add_init_script(script)
        page.goto(url)
        self.element = page.locator("splat-player")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.page.close()
        assert not self.faults

    def __call__(self, code, argument=None):
        """Evaluate JavaScript in which `player` is the element."""
        return self.element.evaluate(f"async (player, argument) => {code}", argument)

    def until(self, condition):
        self.page.wait_for_function(f"(player = document.querySelector('splat-player'), {condition})", polling=20)

    def hear(self, event):
        """Wait for an event, and forget it and those before it."""
        self.until(f"heard.includes('{event}') || heard.includes('error')")
        assert event in self("heard.splice(0)"), self("player.error?.message")
        return self

    def seek(self, seconds):
        self("{ heard.length = 0; player.pause(); player.currentTime = argument }", seconds)
        return self.hear("seeked")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def look(self, camera):
        """Take a pinhole camera's place. Its principal point must be in the middle."""
        fov = math.degrees(2 * math.atan(min(camera.lens.width, camera.lens.height) / 2 / camera.lens.fy))
        view = {"position": camera.centre, "target": camera.centre + camera.forward, "up": camera.up}
        self("{ player.view = argument }", {name: part.tolist() for name, part in view.items()} | {"fov": fov})
        return self

    def picture(self):
        """Return the scene without the controls, once it has stopped changing."""
        self("player.removeAttribute('controls')")
        shots = [None]
        while True:
            self("{ for (let n = 0; n < 4; n++) await new Promise(requestAnimationFrame) }")
            shots.append(self.page.screenshot())
            if shots[-1] == shots[-2]:
                self("player.setAttribute('controls', '')")
                return pixels(shots[-1])


def opened(browser, host, site, fragment="#t=0.0001", **options):
    """A link to a moment opens paused."""
    return Watcher(browser, host.url(site / "index.html") + fragment, **options).hear("loadeddata")


def write_probe(folder):
    """Write probe.html, which runs the player's decoder alone: see web/test/probe.ts."""
    line = [WEB / "node_modules/.bin/esbuild", "probe=test/probe.ts", "worker=src/clip/worker.ts", "--bundle"]
    subprocess.run([*line, f"--outdir={folder}", "--log-level=warning"], cwd=WEB, check=True)
    (folder / "probe.html").write_text("<script src='probe.js'></script>")
    return folder / "probe.html"


def checksums(scene):
    """What the probe should find in a published scene."""
    tables = [[t.slots.astype("<i4"), t.codes.astype("<u2"), t.sources] for t in map(scene.texels, range(len(scene)))]
    sums = [
        [zlib.crc32(slots), zlib.crc32(codes), None if sources is None else zlib.crc32(sources.astype("<i4"))]
        for slots, codes, sources in tables
    ]
    return sums + sums[::-1]


@contextmanager
def firefox(url):
    """Playwright cannot drive Debian's build, so its page must post what it finds. It looks up no host's name."""
    settings = {"network.dns.disabled": True, "webgl.force-enabled": True, "media.autoplay.default": 0}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in settings.items()]
        Path(profile, "user.js").write_text("\n".join(lines))
        line = [shutil.which("firefox-esr") or "firefox", "--headless", "--no-remote", "--profile", profile, url]
        with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                yield
            finally:
                process.terminate()
