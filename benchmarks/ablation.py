"""PackUV's ablation table: `python benchmarks/ablation.py CAPTURE [--frames A:B] [--only NAME ...]`.

Each row is scored twice on the held-out views: as fitted, and as read back from its file. The two
differ only where rounding or the grid was left until after fitting.
"""

import statistics
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import tyro
from scoring import score, summary, views

from dataparsers.reading import read_capture
from packuv_ns.core.fit.clip import Clip
from packuv_ns.core.fit.sequence import SequenceFit
from packuv_ns.core.plan import PLANS
from packuv_ns.core.runtime import Runtime
from packuv_ns.core.scene_file import SceneFile
from splatcore.kernels.choice import choose
from splatcore.process.frame_range import select_frames
from splatcore.train.options import Effort

PAPER: dict[str, dict[str, Any]] = {
    "full": {},
    "no-keyframes": {"keyframes": False},
    "projection-afterwards": {"uv_fitting": False},
    "no-labels": {"labels": "none"},
    "no-lpo": {"lpo": False},
}
ROWS = PAPER | {
    "no-grid-no-lpo": {"uv_fitting": False, "lpo": False},
    "union-labels": {"labels": "union"},
}


def main(
    data: Path, /, effort: Effort = "draft", frames: str = ":", downscale: float = 1, only: tuple[str, ...] = (*PAPER,)
) -> None:
    """--only also takes no-grid-no-lpo and union-labels."""
    capture, device = read_capture(data, downscale), choose("auto", False, True).ready_device()
    chosen, test = select_frames(frames, capture.frame_count, data), views(capture, "test")
    clip = Clip([view.photo for view in views(capture, "train")], chosen, capture.fps, capture.points)
    for name in only:
        with tempfile.TemporaryDirectory() as folder:
            path, fitted = Path(folder) / "scene.mkv", []
            fit = SequenceFit(clip, replace(PLANS[effort], **ROWS[name]), path, Runtime(device))
            fit.on_frame = lambda report, fit=fit, fitted=fitted: fitted.append(
                score(fit.scene.gaussians(), fit.scene.near, test, report.index)
            )
            for _ in fit.steps():
                pass
            fit.close()
            with SceneFile(path, device) as scene:
                stored = [
                    score(gaussians, scene.near, test, frame) for gaussians, frame in zip(scene, chosen, strict=True)
                ]
            size = path.stat().st_size / len(chosen) / 1e6
        line = f"{name}: fitted {summary(fitted)}; stored {summary(stored)}; {size:.3f} MB a frame"
        if later := fit.reports[1:]:
            line += f"; later frames {statistics.mean(report.seconds for report in later):.2f} s"
        print(f"{line}; Max-K removed {fit.report()['removed_by_max_k']:,}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
