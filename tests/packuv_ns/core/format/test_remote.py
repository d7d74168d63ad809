"""`scene.mkv` from a server of the test's own, on the loopback address."""

import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from packuv_ns.core.format import remote
from packuv_ns.core.scene_file import SceneFile
from splatcore.errors import InputError
from tests.support.atlases import packing_for, wandering, write


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    packing = packing_for(0, 1000)
    atlases = wandering(packing, 30, 2000, 1) * 10
    return write(tmp_path_factory.mktemp("clip") / "a.mkv", packing, atlases).read_bytes(), atlases


@pytest.fixture
def site(clip, monkeypatch):
    """It serves `content`, counts what it has `sent`, and meets each request with the next of its `faults`."""
    site = SimpleNamespace(content=clip[0], sent=0, faults=[], chunked=False)
    monkeypatch.setattr(remote, "RETRY", remote.RETRY.new(backoff_factor=0))

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_GET(self):
            fault = site.faults.pop(0) if site.faults else None
            self.close_connection = fault is not None
            if fault == "silence":
                return
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            body = site.content[first : last + 1]
            if isinstance(fault, int) or not body:
                self.send_error(fault or 416)
                return
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(site.content)}")
            self.send_header("ETag", f'"{zlib.adler32(site.content)}"')
            self.send_header(*(("Transfer-Encoding", "chunked") if site.chunked else ("Content-Length", len(body))))
            self.end_headers()
            site.sent += len(body)
            if site.chunked:
                parts = [body[at : at + 13] if not at else body[at:] for at in (0, 13)]
                body = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [*filter(None, parts), b""])
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        site.url = f"http://127.0.0.1:{server.server_port}/a.mkv"
        yield site
        server.shutdown()


@pytest.mark.parametrize("chunked", [False, True])
def test_a_url_is_read_by_the_ranges_that_a_frame_needs_through_any_passing_fault(chunked, site, clip):
    site.chunked, site.faults = chunked, [503, None, "cut"]
    with SceneFile(site.url) as scene:
        site.faults += [502, "silence", "cut", 429]
        assert len(scene) == 300 and np.array_equal(scene.atlas(212), clip[1][212])
    assert not site.faults and len(site.content) > 5e6 and site.sent < len(site.content) / 8


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (404, "404"),
        (200, "200 OK when asked for a byte"),
        (503, "503"),
        ("cut", "breaking off"),
        ("silence", "not ans"),
    ],
)
def test_a_lasting_fault_is_one_error_and_reading_goes_on_after_it(fault, cause, site, clip, capfd):
    with SceneFile(site.url) as scene:
        site.faults = [fault] * 1000
        for attempt in (lambda: scene[212], lambda: SceneFile(site.url)):
            with pytest.raises(InputError, match=cause):
                attempt()
        assert len(site.faults) > 950
        site.faults = []
        assert np.array_equal(scene.atlas(212), clip[1][212])
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    "change", [lambda old: old[:-9] + bytes(9), lambda old: old[:99_999], lambda old: old[:999] + old]
)
def test_a_file_that_was_replaced_is_noticed(change, site):
    with SceneFile(site.url) as scene:
        site.content = change(site.content)
        with pytest.raises(InputError, match="changed on the server"):
            scene[212]


def test_a_file_that_is_still_being_written_may_grow(site, clip):
    site.content = clip[0][:1_000_000]
    with pytest.warns(UserWarning, match="still being written"), SceneFile(site.url) as scene:
        site.content = clip[0][:2_000_000]
        assert np.array_equal(scene.atlas(31), clip[1][31])
