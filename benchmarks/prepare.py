"""Measure `prepare` and `inspect`, which take too long for the tests.

python -m benchmarks.prepare WORK [--data DATA] [--only NAME ...]

WORK is a new folder. DATA holds the folder `flat`, which docs/benchmarks.md describes.
"""

import json
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import tyro

from benchmarks.captures import cost
from dataparsers.samples import write_rig
from tests.support.footage import cut_videos, offset_errors, rotation_errors

LONG_CAMERAS, LONG_FRAMES = 88, 30 * 60 * 30


def run(program: str, *arguments: object, log: Path) -> str:
    return cost(program, [Path(sys.executable).with_name(program), *arguments], log)


def rig(work: Path) -> str:
    """The sample rig's silent videos, each started up to five frames late."""
    skipped = np.random.default_rng(0).integers(6, size=14)
    write_rig(work / "truth", frames=30)
    cut_videos(work / "truth", work / "videos", skipped, 24)
    spent = run("packuv", "prepare", work / "videos", work / "capture", log=work / "log")
    offsets, rotations = offset_errors(work / "capture", skipped), rotation_errors(work / "capture", work / "truth")
    return f"{spent}; worst offset {offsets.max():.2f} frames, worst rotation {rotations.max():.2f}°"


def flat(work: Path, supplied: Path, steps: int) -> str:
    """The same fit on the supplied poses and on ours. The mask and the split only make the scores comparable."""
    parts = [run("padgs", "prepare", supplied / "images", work / "prepared", log=work / "log")]
    for name in ("mask.png", "test.txt"):
        shutil.copyfile(supplied / name, work / "prepared" / name)
    for capture in (supplied, work / "prepared"):
        place = ["--data", capture, "--output-dir", work / "runs", "--timestamp", "run", "--vis", "tensorboard"]
        options = ["--max-num-iterations", steps, "padgs-data", "--downscale-factor", 2]
        run("ns-train", "padgs", *place, *options, log=work / "log")
        config, scores = work / "runs" / capture.name / "padgs/run/config.yml", work / "scores.json"
        run("ns-eval", "--load-config", config, "--output-path", scores, log=work / "log")
        parts.append(f"{capture.name} {json.loads(scores.read_text())['results']['psnr']:.2f} dB")
    return "; ".join(parts)


def long(work: Path) -> str:
    """88 cameras × 30 minutes at 1080p: links to one video that repeats a second of the sample rig."""
    write_rig(work / "sample", frames=30, cameras=5)
    with av.open(work / "sample/videos/cam02.mp4") as sample, av.open(work / "long.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "30", "preset": "veryfast", "bf": "0"})
        stream.cctx.width, stream.cctx.height, packets = 1920, 1080, []
        for index, frame in enumerate(sample.decode(video=0)):
            frame.pts, frame.time_base = index, stream.cctx.time_base or 1 / stream.average_rate
            packets += stream.encode(frame)
        packets += stream.encode()
        for index in range(LONG_FRAMES):
            original = packets[index % len(packets)]
            packet = av.Packet(bytes(original))
            packet.stream, packet.time_base, packet.is_keyframe = stream, original.time_base, original.is_keyframe
            packet.pts = packet.dts = index
            container.mux(packet)
    content = json.loads((work / "sample/transforms.json").read_text())
    content["frames"] = [content["frames"][n % 5] | {"file_path": f"cam{n}.mp4"} for n in range(LONG_CAMERAS)]
    (work / "transforms.json").write_text(json.dumps(content))
    for frame in content["frames"]:
        (work / frame["file_path"]).hardlink_to(work / "long.mp4")
    spent = run("packuv", "inspect", work, "--json", log=work / "log")
    return f"{spent} for {json.loads((work / 'log').read_text())['frames']} frames"


def main(
    work: Path, /, data: Path = Path("data"), only: tuple[str, ...] = ("rig", "long", "flat"), steps: int = 600
) -> None:
    cases = {"rig": rig, "long": long, "flat": lambda folder: flat(folder, data.resolve() / "flat", steps)}
    for name in only:
        (work / name).mkdir(parents=True)
        print(f"{name}: {cases[name](work / name)}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
