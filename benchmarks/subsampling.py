"""Large photos, fitted subsampled and then whole: `python benchmarks/subsampling.py video|panoramas`."""

import math
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import ablation
import tyro
from panoramas import Case, score, text

from dataparsers.samples import write_rig
from packuv_ns.core.fit.scene import scene
from padgs_ns.core.fit import loop


def video(frames: int = 7) -> None:
    """A generated rig at 1440×810."""
    with tempfile.TemporaryDirectory() as folder:
        write_rig(Path(folder), frames=frames, cameras=12, width=1440, height=810, seed=21)
        whole = mock.patch.multiple(scene, FITTED_PIXELS=math.inf, COARSE_PIXELS=math.inf)
        for name, setting in (("Subsampled", nullcontext()), ("Whole", whole)):
            with setting:
                start = time.perf_counter()
                ablation.main(Path(folder), only=("full",))
                print(f"{name}: {time.perf_counter() - start:.0f} s with scoring", flush=True)


def panoramas(case: tyro.conf.OmitArgPrefixes[Case]) -> None:
    for name, setting in (("Subsampled", nullcontext()), ("Whole", mock.patch.object(loop, "FITTED_PIXELS", math.inf))):
        with setting:
            fitted, seconds = case.fit(case.plan, case.train, case.points)
        print(f"{name}: {text(score(fitted, case.test))}, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"video": video, "panoramas": panoramas})
