"""A viewer's client with no browser, which would take the cores that the server needs."""

import subprocess
import time

import msgspec
import psutil
from websockets.sync.client import connect

SECONDS, SETTLING = 3, 3
# Level, where a rig's cameras stand.
VIEW = {"wxyz": (0.2706, -0.2706, -0.6533, 0.6533), "position": (0, 0, 0), "look_at": (-1, -1, 0)}


def port_of(process: subprocess.Popen) -> int:
    while process.poll() is None:
        for found in psutil.Process(process.pid).net_connections():
            if found.status == "LISTEN":
                return found.laddr.port
        time.sleep(0.1)
    raise SystemExit("The viewer did not start.")


def seconds_a_picture(port: int) -> float:
    """Press Play, and count the pictures that arrive."""
    with connect(f"ws://127.0.0.1:{port}", max_size=None, proxy=None) as socket:

        def send(kind: str, **fields: object) -> None:
            socket.send(msgspec.msgpack.encode({"type": kind, **fields}))

        def receive(seconds: float) -> list[dict]:
            end, messages = time.perf_counter() + seconds, []
            while (left := end - time.perf_counter()) > 0:
                try:
                    messages += msgspec.msgpack.decode(socket.recv(left))
                except TimeoutError:
                    break
            return messages

        send("ViewerCameraMessage", fov=0.7, aspect=16 / 9, up_direction=(0, 0, 1), **VIEW)
        buttons = [m for m in receive(SETTLING) if m["type"] == "GuiAddButtonMessage" and m["label"] == "Play"]
        send("GuiUpdateMessage", id=min(buttons, key=lambda button: button["order"])["id"], updates={"value": True})
        receive(1)
        return SECONDS / sum(message["type"] == "BackgroundImageMessage" for message in receive(SECONDS))
