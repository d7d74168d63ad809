"""Generate both sample captures, fit them, and render and publish each: `python examples/demo.py FOLDER`."""

import json
import math
import shlex
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from dataparsers.reading import read_capture
from dataparsers.samples import write_rig, write_room
from splatcore.cameras.camera import Camera
from splatcore.ns.world import ViewerWorld

FRAMES, FPS = 96, 24


def looking(position: np.ndarray, direction: np.ndarray) -> list[float]:
    """nerfstudio's pose for a level camera."""
    back = -direction / np.linalg.norm(direction)
    right = np.cross([0, 0, 1], back)
    right /= np.linalg.norm(right)
    return [*np.column_stack([right, np.cross(back, right), back, position]).flat, 0, 0, 0, 1]


def sway(cameras: list[Camera], world: ViewerWorld, turn: float) -> dict[str, Any]:
    """Swing from side to side around the point that the rig looks at, while the clip plays twice."""
    centres = np.array([world.scale * world.axes @ (camera.centre - world.centre) for camera in cameras])
    across = np.array([np.eye(3) - np.outer(ray, ray) for ray in (world.axes @ camera.forward for camera in cameras)])
    target = np.linalg.solve(across.sum(0), (across @ centres[..., None]).sum(0))[:, 0]
    angle = math.atan2(-target[1], -target[0]) + 0.5 * math.sin(turn)
    radius = np.linalg.norm((centres - target)[:, :2], axis=1).mean()
    position = np.array([target[0] + radius * math.cos(angle), target[1] + radius * math.sin(angle), 0])
    fov = math.degrees(2 * math.atan(cameras[0].lens.cy / cameras[0].lens.fy))
    return {"camera_to_world": looking(position, target - position), "fov": fov, "render_time": turn / math.pi % 1}


def stroll(cameras: list[Camera], world: ViewerWorld, turn: float) -> dict[str, Any]:
    """Walk a circle among the panoramas."""
    position = 0.4 * np.array([math.cos(turn), math.sin(turn), 0])
    return {"camera_to_world": looking(position, np.array([-1.0, -1, 0])), "fov": 90}


def run(program: str, *arguments: object) -> None:
    subprocess.run([Path(sys.executable).with_name(program), *map(str, arguments)], check=True)


def main(folder: Path) -> None:
    stamp = datetime.now().strftime("%Y-%m-%d_%H%M%S")
    samples = [
        ("packuv", "rig", write_rig, [], sway, "perspective", (640, 360)),
        ("padgs", "room", write_room, ["--max-num-iterations", 1000], stroll, "equirectangular", (1024, 512)),
    ]
    for method, name, write, options, pose, kind, (width, height) in samples:
        capture, result = folder / name, folder / "runs" / name / method / stamp
        if not capture.exists():
            write(capture)
        run("ns-train", method, "--data", capture, "--output-dir", folder / "runs", "--timestamp", stamp, *options)

        cameras = [view.camera for view in read_capture(capture).views if view.split == "train"]
        world, path = ViewerWorld.around(cameras), result / "path.json"
        poses = [pose(cameras, world, math.tau * frame / FRAMES) for frame in range(FRAMES)]
        video = {"camera_type": kind, "render_width": width, "render_height": height, "seconds": FRAMES / FPS}
        path.write_text(json.dumps({**video, "camera_path": poses}))
        files = ["--camera-path-filename", path, "--output-path", folder / f"{method}.mp4"]
        run("ns-render", "camera-path", "--load-config", result / "config.yml", *files)
        run(method, "publish", result, folder / "sites" / stamp / name)
    print(f"Watch {folder / 'packuv.mp4'} and {folder / 'padgs.mp4'}. To open the published scenes:")
    print(
        shlex.join(
            ["python3", "-m", "http.server", "--bind", "127.0.0.1", "--directory", str(folder / "sites" / stamp)]
        )
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
