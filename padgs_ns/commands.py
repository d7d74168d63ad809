"""`padgs export` and `padgs eval`"""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, Literal

from padgs_ns.core.scores import ROAM_ROWS
from padgs_ns.trainer import PaDGSTrainerConfig
from splatcore.errors import InputError
from splatcore.ns.resuming import read_config, run_folder
from splatcore.output import refuse_existing, staged
from splatcore.splat_files import SUFFIXES, SplatFormat, write_splats
from splatcore.storage import load_state


def _pipeline(run: Path) -> Any:
    folder = run_folder(run)
    config, checkpoints = read_config(folder), sorted(folder.glob("nerfstudio_models/*.ckpt"))
    if not isinstance(config, PaDGSTrainerConfig) or not checkpoints:
        raise InputError(f"{folder} is not a run of padgs with a checkpoint.")
    pipeline, state = config.pipeline.setup(device="cuda", test_mode="test"), load_state(checkpoints[-1])
    pipeline.load_pipeline(state["pipeline"], state["step"])
    return pipeline.eval()


def export(run: Path, out: Path, /, format: SplatFormat | None = None) -> None:
    """Write the baked Gaussians, in the capture's own world.

    Args:
        run: The run's folder, or its config.yml.
        out: A file whose name ends in .ply, .compressed.ply or .spz, or else a folder for scene.ply or its like.
        format: For a folder. The default is ply.
    """
    named = next((kind for kind, suffix in reversed(SUFFIXES.items()) if out.name.lower().endswith(suffix)), None)
    if named and format not in (None, named):
        raise InputError(f"A file in the format {format} must have a name that ends in {SUFFIXES[format]}.")
    path, suffix = out if named else out / f"scene{SUFFIXES[format or 'ply']}", SUFFIXES[named or format or "ply"]
    refuse_existing([path])
    gaussians = _pipeline(run).model.baked()
    with staged(path.parent) as staging:
        write_splats(written := staging / f"scene{suffix}", gaussians)
        written.rename(staging / path.name)
    print(f"Wrote {len(gaussians):,} Gaussians to {path}.")


def evaluate(
    run: Path,
    /,
    baked: bool = False,
    lpips: bool = False,
    lpips_weights: Path | None = None,
    protocol: Literal["360roam", "ricoh360"] | None = None,
) -> None:
    """Print the scores of ns-eval as JSON, with options that it lacks.

    Args:
        run: The run's folder, or its config.yml.
        baked: Score the baked Gaussians, and not the decoder.
        lpips: Add LPIPS. The first time, this downloads VGG16 (550 MB) from Hugging Face.
        lpips_weights: A copy of timm/vgg16.tv_in1k's model.safetensors, in place of the download. It implies --lpips.
        protocol: Score as the paper does on that dataset: with its SSIM and its rows, and with any tripod counted.
    """
    with redirect_stdout(sys.stderr):
        pipeline = _pipeline(run)
        pipeline.model.config.baked = baked
        if protocol:
            model = pipeline.model
            model.config.paper_scoring, model.scene.clear = True, None
            model.config.scored_rows = ROAM_ROWS if protocol == "360roam" else 1
        if lpips or lpips_weights:
            from splatcore.lpips import distance, network

            pipeline.model.lpips = partial(distance, network(lpips_weights).to(pipeline.device))
        scores = pipeline.get_average_eval_image_metrics()
    print(json.dumps(scores, indent=1))
