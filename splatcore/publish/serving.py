"""Serving a site from this machine, for `packuv play` and `padgs play`."""

import errno
import mimetypes
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from splatcore.errors import InputError
from splatcore.process.signals import on_stop
from splatcore.publish.site import MANIFEST, PAGE, SOUND, Site

PORTS = 2**16


class Server(ThreadingHTTPServer):
    """Listens on the first free port from the one given. It serves a site's files, and nothing from the disk."""

    def __init__(self, host: str, port: int) -> None:
        self.host, self.making = host, threading.Lock()
        self.site: Site = {}
        self.renew: Callable[[], Site] | None = None
        try:
            if not 0 < port < PORTS:
                raise OSError(0, "there is no such port")
            self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
            while not self._bind(port):
                port += 1
        except (OSError, TypeError, UnicodeError) as error:
            raise InputError(f"Cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}.") from None

    def _bind(self, port: int) -> bool:
        try:
            super().__init__((self.host, port), _Handler)
        except OSError as error:
            if error.errno != errno.EADDRINUSE or port == PORTS - 1:
                raise
            return False
        return True

    def run(self, site: Site, renew: Callable[[], Site] | None = None) -> None:
        """Serve until Ctrl-C. `renew` gives the site anew whenever a page asks for its manifest."""
        self.site, self.renew, stopped = site, renew, threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()
        with on_stop(lambda number: stopped.set()):
            host = f"[{self.host}]" if ":" in self.host else self.host
            print(f"Playing at http://{host}:{self.server_port}", flush=True)
            stopped.wait()
        self.shutdown()
        self.making.acquire()  # The scene is about to be closed.


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        name, server = urlsplit(self.path).path.removeprefix("/") or PAGE, self.server
        with suppress(ConnectionError):
            try:
                with nullcontext() if name == SOUND else server.making:  # A long sound must not hold up the frames.
                    if name == MANIFEST and server.renew:
                        server.site = server.renew()
                    content = server.site[name]() if name in server.site else None
            except InputError as error:
                print(f"Error: {error}", file=sys.stderr)
                self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR)
                return
            if content is None:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", mimetypes.guess_file_type(name)[0] or "application/octet-stream")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Cache-Control", "no-store")  # The next scene on this port has the same names.
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *parts: object) -> None:
        pass
