"""`padgs play`"""

from pathlib import Path

from padgs_ns.commands.baked import Baked
from splatcore.io.run_folder import run_folder
from splatcore.publish.serving import Server
from splatcore.publish.site import as_text


def play(run: Path, /, host: str = "127.0.0.1", port: int = 7007) -> None:
    """Serve a run's tour, until Ctrl-C.

    Args:
        run: The run's folder, or its config.yml.
        host: The address to listen on. Anyone who can reach it can see the scene.
        port: The next free one is taken if it is in use.
    """
    with Server(host, port) as server:
        server.run(Baked.of(run).tour().site(as_text(run_folder(run).name)))
