"""On the generated rig: frames between fitted ones, trajectories, and recovery from changes of light.

python benchmarks/motion.py [--only between tracks recovery] [--smoke DATA/smoke]
"""

import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import tyro

from dataparsers.reading import read_capture
from dataparsers.samples.rig import moving_shapes, write_rig
from packuv_ns.core.fit.clip import Clip
from packuv_ns.core.fit.sequence import SequenceFit
from packuv_ns.core.plan import PLANS, VideoPlan
from packuv_ns.core.runtime import Runtime
from packuv_ns.core.scene_file import SceneFile
from splatcore.cameras.photo import Photo
from splatcore.metrics.change import moved_between
from splatcore.metrics.image import psnr

Cameras = Sequence[Callable[[int], Photo]]
FRAMES, SCRATCH = 13, tempfile.TemporaryDirectory()
# Each frame's brightness. The last frame comes three after the light has settled.
LIGHTS = {
    "black first frame": [0, 1, 1, 1, 1],
    "fade-in": [0, 0.25, 0.5, 0.75, 1, 1, 1, 1],
    "black frame": [1, 1, 0, 1, 1, 1, 1],
    "flash": [1, 1, 3, 1, 1, 1, 1],
    "strobe": [1, 0.1, 1, 0.1, 1, 1, 1, 1],
}


def fitted(cameras: Cameras, frames: range, plan: VideoPlan) -> tuple[SceneFile, str]:
    path = Path(tempfile.mkdtemp(dir=SCRATCH.name), "scene.mkv")
    fit = SequenceFit(Clip(cameras, frames, 30, None), plan, path, Runtime(torch.device("cpu")))
    deque(fit.steps(), 0)
    fit.close()
    return SceneFile(path), " ".join(f"{report.psnr:.1f}{(report.cause or '')[:1]}" for report in fit.reports)


def split(capture: Path) -> tuple[Cameras, Cameras]:
    views = read_capture(capture).views
    return [view.photo for view in views if view.split == "train"], [v.photo for v in views if v.split == "test"]


def score(scene: SceneFile, time: float, test: Cameras, frame: int, moving: bool = False) -> float:
    def one(camera: Callable[[int], Photo]) -> float:
        photo = camera(frame)
        mask = moved_between(camera(frame - 1), photo) if moving else None
        return psnr(scene.render(photo.camera, time).pixels(), photo.pixels, mask)

    return float(np.mean([*map(one, test)]))


def between(train: Cameras, test: Cameras, plan: VideoPlan) -> None:
    scene, log = fitted(train, range(0, FRAMES, 2), plan)
    moved, *held = (
        np.mean([score(scene, frame / 2 + shift, test, frame, True) for frame in range(1, FRAMES, 2)])
        for shift in (0, -0.5, 0.5)
    )
    print(f"Frames between, moving region: {moved:.2f} dB, against {max(held):.2f} for the nearest frame ({log})")


def tracks(train: Cameras, test: Cameras, plan: VideoPlan) -> None:
    scene, log = fitted(train, range(FRAMES), plan)
    found = scene.tracks()
    start, end = (moving_shapes(frame, FRAMES, "enter") for frame in (0, FRAMES - 1))
    for name, before, after in zip(("ball", "crate"), start, end, strict=False):
        outside = np.linalg.norm((np.abs(found.positions[0] - before["centre"]) - before["extent"]).clip(0), axis=1)
        on = found.visible[0] & (outside < before["radius"] + 0.01) & (found.positions[0, :, 2] > 0.03)
        shift = after["centre"] - before["centre"]
        errors = np.linalg.norm(found.positions[-1, on] - found.positions[0, on] - shift, axis=1)
        share = np.median(errors) / np.linalg.norm(shift)
        print(
            f"{name}: {on.sum()} points, {found.visible[-1, on].mean():.0%} last; median error {share:.1%} of its way"
        )
    moving = np.mean([score(scene, frame, test, frame, True) for frame in range(1, FRAMES)])
    print(f"Moving region {moving:.2f} dB ({log})")


def recovery(train: Cameras, test: Cameras, plan: VideoPlan) -> None:
    def lit(camera: Callable[[int], Photo], gains: list[float]) -> Callable[[int], Photo]:
        def photo(frame: int) -> Photo:
            whole = camera(frame)
            return replace(whole, pixels=(whole.pixels * float(gains[frame])).clip(0, 255).astype(np.uint8))

        return photo

    fresh: dict[int, float] = {}
    for name, gains in LIGHTS.items():
        scene, log = fitted([lit(camera, gains) for camera in train], range(len(gains)), plan)
        if (last := len(gains) - 1) not in fresh:
            fresh[last] = score(fitted(train, range(last, last + 1), plan)[0], 0, test, last)
        print(f"{name}: {score(scene, last, test, last):.2f} dB, against {fresh[last]:.2f} afresh ({log})", flush=True)


def growth(train: Cameras, test: Cameras, plan: VideoPlan) -> None:
    scene, log = fitted(train, range(20), plan)
    for frame in (7, 13, 19):
        fresh = score(fitted(train, range(frame, frame + 1), plan)[0], 0, test, frame)
        print(
            f"smoke, frame {frame}: {score(scene, frame, test, frame):.2f} dB, against {fresh:.2f} afresh", flush=True
        )
    print(f"({log})")


def main(
    only: tuple[str, ...] = ("between", "tracks", "recovery"),
    smoke: Path | None = None,
    width: int = 320,
    first_frame_steps: int = PLANS["draft"].first_frame_steps,
) -> None:
    """Each line ends with every frame's training PSNR, and a keyframe's has the first letter of its cause."""
    write_rig(rig := Path(SCRATCH.name, "rig"), frames=FRAMES, width=width, height=width * 9 // 16)
    plan = replace(PLANS["draft"], first_frame_steps=first_frame_steps)
    for part in (between, tracks, recovery):
        if part.__name__ in only:
            part(*split(rig), plan)
    if smoke:
        growth(*split(smoke), plan)


if __name__ == "__main__":
    tyro.cli(main)
