"""A fitted clip's steadiness, and its size and speed in each codec: `python benchmarks/scene_file.py FILE CAPTURE`."""

import contextlib
import io
import random
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import tyro
from scoring import score, summary, views

from dataparsers.reading import read_capture
from packuv_ns.commands.transcode import transcode
from packuv_ns.core.format.codecs import CODECS, DEFAULT_CODEC, CodecName
from packuv_ns.core.format.texels import Texels
from packuv_ns.core.scene_file import SceneFile

SEEKS = 6  # at random, besides the frames that lie furthest from a seek point


def unchanged(before: Texels, after: Texels) -> float:
    """The share of the slots that either frame occupies."""
    old, new = before.shared(after)
    return (before.codes[old] == after.codes[new]).all(1).sum() / (len(before) + len(after) - len(old))


def speed(path: Path) -> str:
    with SceneFile(path) as scene:
        start, interval = time.perf_counter(), scene.header.seek_interval
        rate = sum(1 for _ in scene) / (time.perf_counter() - start)
        furthest = range(interval - 1, len(scene), max(interval, len(scene) // 4 // interval * interval))
        targets, slowest = [*furthest, *random.Random(0).choices(range(len(scene)), k=SEEKS)], 0.0
    for index in targets:
        start = time.perf_counter()
        with SceneFile(path) as scene:
            scene[index]
        slowest = max(slowest, time.perf_counter() - start)
    return f"{rate:.0f} frames a second; slowest open and seek {slowest:.2f} s"


def main(
    file: Path, data: Path, /, codecs: tuple[CodecName, ...] = (*CODECS,), losses: tuple[float, ...] = (0.5, 1, 2)
) -> None:
    test = views(read_capture(data), "test")

    def scores(path: Path) -> list:
        with SceneFile(path) as scene:
            return [score(frame, scene.near, test, index) for index, frame in enumerate(scene, scene.first_frame)]

    with SceneFile(file) as scene:
        count, least = len(scene), min(unchanged(*pair) for pair in pairwise(map(scene.texels, range(len(scene)))))
    found = scores(file)
    print(f"{summary(found)}; halves: {summary(found[: count // 2])} and {summary(found[count // 2 :])}")
    print(f"At least {least:.1%} of occupied slots are unchanged from frame to frame.", flush=True)
    for codec, loss in [(codec, 0) for codec in codecs] + [(DEFAULT_CODEC, loss) for loss in losses]:
        with tempfile.TemporaryDirectory() as folder:
            path, start = Path(folder) / "scene.mkv", time.perf_counter()
            with contextlib.redirect_stdout(io.StringIO()):
                transcode(str(file), path, codec, loss)
            size = (
                f"{path.stat().st_size / count / 1e6:.3f} MB a frame, transcoded in {time.perf_counter() - start:.1f} s"
            )
            print(f"{codec}, loss {loss}: {size}; {summary(scores(path)) if loss else speed(path)}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
