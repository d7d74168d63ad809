"""`packuv play`"""

from contextlib import closing

from packuv_ns.core.scene_file import SceneFile
from packuv_ns.viewer.player import Player
from splatcore.errors import InputError
from splatcore.kernels.choice import choose
from splatcore.process.signals import on_stop


def play(file: str, /, host: str = "127.0.0.1", port: int = 7007) -> None:
    """Serve a player for a scene.mkv, until Ctrl-C.

    Args:
        file: A path or an HTTP URL.
        host: The address to listen on. Anyone who can reach it can see the scene.
        port: The next free one is taken if it is in use.
    """
    with SceneFile(file, choose("auto", panoramic=True).ready_device()) as scene:
        if not len(scene):
            raise InputError(f"{file} has no frames.")
        with closing(Player(scene, host, port)) as player, on_stop(player.stop):
            print(f"Playing at http://{host}:{player.server.get_port()}", flush=True)
            player.run()
