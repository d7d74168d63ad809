"""Whether a run's geometry is honest, which its PSNR beside the capture's path does not show.

python benchmarks/geometry.py holes RUN CAPTURE     # packuv: the share of held-out pixels that are not opaque
python benchmarks/geometry.py stage RUN CAPTURE     # packuv: held-out PSNR over the clip, above an empty scene's
python benchmarks/geometry.py depth RUN CAPTURE     # padgs: rendered depth against the capture's points
python benchmarks/geometry.py away RUN [--seed N]   # padgs, on the generated room: pinholes away from its loop
"""

import math
from itertools import product
from pathlib import Path

import numpy as np
import torch
import tyro

import packuv_ns
import padgs_ns
from dataparsers.capture.capture import View
from dataparsers.samples.output import aimed
from dataparsers.samples.room import EYE_HEIGHT, LOOP_RADIUS, room_shapes
from dataparsers.samples.tracer import TracedImage
from splatcore.cameras.lens import Lens
from splatcore.init.stereo import pixel_under
from splatcore.metrics.image import psnr

OPAQUE = 0.95
PLACES = {"a metre out": (LOOP_RADIUS + 1, EYE_HEIGHT), "low": (LOOP_RADIUS, 0.7), "high": (LOOP_RADIUS, 2.0)}


def held_out(capture: Path) -> list[View]:
    return [view for view in packuv_ns.read_capture(capture).views if view.split == "test"]


def holes(run: Path, capture: Path, /) -> None:
    with packuv_ns.open(run) as scene:
        for frame in {0, len(scene) - 1}:
            shares = [(scene.render(view.camera, frame).alpha < OPAQUE).float().mean() for view in held_out(capture)]
            print(f"Frame {frame}: {np.mean(shares):.2%} of the pixels have an alpha under {OPAQUE}")


def stage(run: Path, capture: Path, /) -> None:
    with packuv_ns.open(run) as scene:
        scores = [
            [psnr(scene.render(view.camera, shown).pixels(), view.photo(frame).pixels) for shown in (whole, whole[:0])]
            for view in held_out(capture)
            for frame, whole in enumerate(scene)
        ]
    fitted, empty = np.mean(scores, 0)
    print(f"{fitted:.2f} dB, which is {fitted - empty:.2f} above the backdrop alone")


def depth(run: Path, capture: Path, /) -> None:
    """Hidden points count too, so the median is an upper bound."""
    scene, points = padgs_ns.open(run), torch.tensor(padgs_ns.read_capture(capture).points.positions).float()
    errors, overhead = [], []
    for camera in (view.camera for view in held_out(capture)):
        drawn = scene.render(camera).depth.flatten()[pixel_under(camera, points)[0]]
        distances = camera.project(points)[1]
        errors.append((drawn / distances - 1).abs())
        overhead.append(errors[-1][(points - torch.tensor(camera.centre)) @ torch.tensor(camera.up) > distances / 2])
    print(f"Median error of depth: {torch.cat(errors).median():.1%}; overhead {torch.cat(overhead).median():.1%}")


def away(run: Path, /, seed: int = 0) -> None:
    scene, lens, means = padgs_ns.open(run), Lens("pinhole", 192, 144, 128, 128, 96, 72), []
    for name, (radius, height) in PLACES.items():
        scores = []
        for place, heading in product(np.arange(4) * math.tau / 4 + 0.4, np.arange(4) * math.tau / 4):
            x, y = radius * math.cos(place), radius * math.sin(place)
            camera = aimed(lens, (x, y, height), (x + math.cos(heading), y + math.sin(heading), (height + 1.2) / 2))
            truth = TracedImage.blank(camera).with_shapes(room_shapes(), seed).picture()
            scores.append(psnr(scene.render(camera, scene.baked).pixels(), truth))
        means.append(np.mean(scores))
        print(f"{name}: {means[-1]:.2f} dB")
    print(f"mean: {np.mean(means):.2f} dB")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({command.__name__: command for command in (holes, stage, depth, away)})
