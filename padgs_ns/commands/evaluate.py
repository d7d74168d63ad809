"""`padgs eval`"""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Literal

from padgs_ns.commands.pipeline import load_pipeline
from padgs_ns.core.scores import ROAM_ROWS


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
        pipeline = load_pipeline(run)
        pipeline.model.config.baked = baked
        if protocol:
            model = pipeline.model
            model.config.paper_scoring, model.scene.clear = True, None
            model.config.scored_rows = ROAM_ROWS if protocol == "360roam" else 1
        if lpips or lpips_weights:
            from splatcore.metrics.lpips import distance, network

            pipeline.model.lpips = partial(distance, network(lpips_weights).to(pipeline.device))
        scores = pipeline.get_average_eval_image_metrics()
    print(json.dumps(scores, indent=1))
