"""What happens on the generated rig when things enter, leave, light up or keep still: `python benchmarks/stories.py`.

Each line gives, for each frame, the held-out PSNR where the event is and elsewhere. A star marks a keyframe.
"""

import statistics
import tempfile
from pathlib import Path

import numpy as np
import tyro
from scoring import picture, views

from dataparsers.reading import read_capture
from dataparsers.samples.rig import Story, moving_shapes, write_rig
from dataparsers.samples.tracer import TracedImage
from packuv_ns.core.fit.clip import Clip
from packuv_ns.core.fit.sequence import SequenceFit
from packuv_ns.core.plan import PLANS
from packuv_ns.core.runtime import Runtime
from packuv_ns.core.scene_file import SceneFile
from splatcore.kernels.choice import choose
from splatcore.metrics.image import psnr
from splatcore.train.options import Effort

FRAMES = 12
BALL, CRATE, LANTERN = range(3)


def event(story: Story, frame: int) -> list[np.ndarray]:
    """The lantern as it enters; where the crate and the lantern were before they left; or else the ball."""
    shapes = moving_shapes(FRAMES // 3 if story == "leave" else frame, FRAMES, story)
    return [shapes[index] for index in {"enter": [LANTERN], "leave": [CRATE, LANTERN]}.get(story, [BALL])]


def main(
    effort: Effort = "draft", seed: int = 0, only: tuple[Story, ...] = ("enter", "leave", "light", "still")
) -> None:
    device = choose("auto", False, True).ready_device()
    for story in only:
        with tempfile.TemporaryDirectory() as folder:
            write_rig(Path(folder) / "rig", frames=FRAMES, seed=seed, story=story)
            capture, path, cells = read_capture(Path(folder) / "rig"), Path(folder) / "scene.mkv", []
            clip = Clip([view.photo for view in views(capture, "train")], range(FRAMES), capture.fps, None)
            fit = SequenceFit(clip, PLANS[effort], path, Runtime(device))
            for _ in fit.steps():
                pass
            fit.close()
            with SceneFile(path, device) as scene:
                for gaussians, report in zip(scene, fit.reports, strict=True):
                    scores = []
                    for view in views(capture, "test"):
                        there = TracedImage.blank(view.camera).with_shapes(event(story, report.index), seed).covered()
                        shown, truth = picture(gaussians, view, scene.near), view.photo(report.index).pixels
                        scores.append([psnr(shown, truth, there), psnr(shown, truth, ~there)])
                    cells.append("{:.1f}/{:.1f}".format(*np.mean(scores, 0)) + "*" * report.keyframe)
        seconds = statistics.mean(report.seconds for report in fit.reports[1:])
        print(f"{story}: {' '.join(cells)}; later frames {seconds:.3f} s", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
