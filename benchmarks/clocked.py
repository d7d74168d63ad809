"""Run one command in this process, and record what each stage took and how much work it gave the kernels.

python -m benchmarks.clocked RESULT.json PROGRAM ARGUMENTS...
"""

import inspect
import json
import pkgutil
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

STAGES = {
    "packuv": {
        "seeding": "packuv_ns.core.fit.sequence:seed_scene",
        "first frame": "packuv_ns.core.fit.sequence:fit_first_frame",
        "later frames": "packuv_ns.core.fit.tracker:Tracker.follow",
        "flow": "packuv_ns.core.motion.masks:MotionDetector.advance",
    },
    "padgs": {
        "seeding": "padgs_ns.core.fit.start:Start.fresh",
        "training": "padgs_ns.core.fit.loop:PanoramaFit._fit",
        "baking": "padgs_ns.core.fit.loop:PanoramaFit._bake",
    },
}
REPEATS = 5
WORK = Counter[str]()
FOUND: dict[str, Counter[str]] = defaultdict(Counter)


def peak_memory(process: int | str = "self") -> int:
    """In bytes. `getrusage` would count the parent's too."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0])


@contextmanager
def stage(name: str) -> Iterator[None]:
    before, start = WORK.copy(), time.perf_counter()
    try:
        yield
    finally:
        FOUND[name].update(WORK - before, seconds=time.perf_counter() - start)
        FOUND[name]["memory"] = peak_memory()


def wrap(target: str, wrapper: Callable[[Any], Any]) -> None:
    module, _, path = target.partition(":")
    parent, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{parent}")
    setattr(owner, name, wrapper(getattr(owner, name)))


def clock(name: str, target: str) -> None:
    """A generator is timed only while it runs."""

    def steps(generator: Iterator[Any]) -> Iterator[Any]:
        while True:
            with stage(name):
                if (loss := next(generator, None)) is None:
                    return
            yield loss
            FOUND["start-up"].setdefault("ended", time.perf_counter())

    def timed(work: Any) -> Any:
        return (lambda *given: steps(work(*given))) if inspect.isgeneratorfunction(work) else stage(name)(work)

    wrap(target, timed)


def count_work() -> None:
    """Pairs of a tile and a splat in each direction, the MLPs' products, stereo's samples, and other kernels' bytes."""
    from padgs_ns.core.model.decoder import Decoder
    from splatcore.init import stereo
    from splatcore.kernels.cpu import backend

    kernels = backend.BACKEND

    def counted(work: Any, amounts: Callable[..., dict[str, float]]) -> Any:
        def run(*given: Any) -> Any:
            WORK.update(amounts(result := work(*given), *given))
            return result

        return run

    def pairs(spans: Any) -> int:
        return int(spans[:, 1].sum() - spans[:, 0].sum())

    def size(*parts: Any) -> int:
        return sum(getattr(part, "nbytes", 0) for part in parts)

    def products(decoded: Any, decoder: Any, positions: Any, values: Any, *rest: Any) -> dict[str, float]:
        return {
            "products": len(values)
            * sum(map(len, (w.flatten() for w in decoder.parameters())))
            * (1 + 2 * values.requires_grad)
        }

    backend.bin_splats = counted(backend.bin_splats, lambda lists, *_: {"forward": pairs(lists[0])})
    stereo.grid_sample = counted(stereo.grid_sample, lambda values, *_: {"samples": values.numel()})
    Decoder.forward = counted(Decoder.forward, products)
    backend.BACKEND = replace(
        kernels,
        blend_gradients=counted(kernels.blend_gradients, lambda _, state, *rest: {"backward": pairs(state[0][0])}),
        l1_ssim=counted(kernels.l1_ssim, lambda result, *given: {"bytes": size(*result, *given)}),
        adam_rows=counted(kernels.adam_rows, lambda _, *given: {"bytes": 7 * size(given[0][:1]) * int(given[5].sum())}),
        fuse=lambda *program: counted(kernels.fuse(*program), lambda _, __, ins, outs: {"bytes": size(*ins, *outs)}),
    )


def read_scene(path: str) -> None:
    """Each stage's floor is the time that the codec alone takes over its pictures."""
    from packuv_ns.core.scene_file import SceneFile

    def timed(pictures: Any) -> Any:
        def run(*given: Any) -> Iterator[Any]:
            source = pictures(*given)
            while True:
                start, picture = time.perf_counter(), next(source)
                WORK["codec"] += time.perf_counter() - start
                yield picture

        return run

    wrap("packuv_ns.core.format.container:Container.pictures", timed)
    for number in range(REPEATS):
        with SceneFile(path) as scene, stage("decode"):
            interval, count = scene.header.seek_interval, sum(1 for _ in scene)
        with stage("seek"), SceneFile(path) as scene:  # to a frame that lies furthest from a seek point
            scene[number * count // REPEATS // interval * interval + interval - 1]
    for name in ("decode", "seek"):
        FOUND[name] = Counter({key: value / (1 if key == "memory" else REPEATS) for key, value in FOUND[name].items()})


def main(result: str, program: str, *arguments: str) -> None:
    started, sys.argv = time.perf_counter(), [program, *arguments]
    if program == "read":
        command = lambda: read_scene(*arguments)  # noqa: E731
    else:
        command = entry_points(group="console_scripts")[program].load()
    if program == "ns-train":
        count_work()
        for name, target in STAGES[arguments[0]].items():
            clock(name, target)
    try:
        with stage("command"):
            command()
    finally:
        if "start-up" in FOUND:
            FOUND["start-up"]["seconds"] = FOUND["start-up"].pop("ended") - started - FOUND["seeding"]["seconds"]
        Path(result).write_text(json.dumps(FOUND))


if __name__ == "__main__":
    main(*sys.argv[1:])
