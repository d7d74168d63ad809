"""`packuv play`"""

import time
import warnings
from contextlib import closing
from pathlib import Path, PurePath
from urllib.parse import urlsplit

from packuv_ns.commands.opening import open_scene
from packuv_ns.core.delivery.clip_site import ClipSite
from splatcore.publish.serving import Server
from splatcore.publish.site import Site, as_text

PATIENCE = 600  # seconds with no new frame, after which an unfinished file is taken to have stopped growing


def play(file: str, /, host: str = "127.0.0.1", port: int = 7007) -> None:
    """Serve the browser player for a scene.mkv, until Ctrl-C. The frames of a fit that is going on appear as they come.

    Args:
        file: A path or an HTTP URL, or a run's folder.
        host: The address to listen on. Anyone who can reach it can see the scene.
        port: The next free one is taken if it is in use.
    """
    with closing(_Watched(file)) as watched, Server(host, port) as server:
        server.run(watched.site(), watched.site)


class _Watched:
    """A scene file that is opened again when it has grown."""

    def __init__(self, file: str) -> None:
        self._scene = open_scene(file)
        self._path = None if self._scene.whole or "://" in file else Path(self._scene.path)
        self._made: tuple[object, Site] | None = None
        # Only the name: a URL may hold a password or a token.
        self._title = as_text(PurePath(urlsplit(file).path if "://" in file else file).name)

    def site(self) -> Site:
        found = self._path.stat() if self._path and self._path.exists() else None
        recent = found is not None and time.time() - found.st_mtime < PATIENCE
        state = found and (found.st_mtime_ns, found.st_size, recent)
        if self._made is None or self._made[0] != state:
            if self._made is not None:
                with warnings.catch_warnings(action="ignore"):
                    scene = open_scene(str(self._path))
                self._scene.close()
                self._scene = scene
            self._made = state, ClipSite(self._scene).played(self._title, recent and not self._scene.whole)
        return self._made[1]

    def close(self) -> None:
        self._scene.close()
