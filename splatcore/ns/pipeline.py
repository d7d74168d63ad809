"""The pipeline that both methods use."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from nerfstudio.pipelines.base_pipeline import VanillaPipeline, VanillaPipelineConfig
from PIL import Image
from rich.progress import track

from splatcore.errors import plain_errors
from splatcore.io.run_folder import model_tensors
from splatcore.kernels.choice import choose
from splatcore.render.picture import to_bytes


@dataclass
class SplatPipelineConfig(VanillaPipelineConfig):
    _target: type = field(default_factory=lambda: SplatPipeline)


class SplatPipeline(VanillaPipeline):
    @plain_errors()
    def __init__(self, config: SplatPipelineConfig, device: Any, test_mode: str = "val", **options: Any) -> None:
        super().__init__(config, "cpu", test_mode, **options)
        # A finished run may be opened on another machine, and asked for any camera.
        wanted, model = config.model.rasterizer, self.model
        panoramic = test_mode != "val" or self.datamanager.dataparser.panoramic
        if test_mode != "val":
            wanted, self.datamanager.frame_in_hand = "numba" if wanted == "numba" else "auto", lambda: model.frame
        self.choice = choose(wanted, panoramic, gpu_allowed=torch.device(device).type == "cuda")
        self.model.to(self.choice.ready_device())

    @plain_errors()
    def load_pipeline(self, loaded_state: dict[str, Any], step: int) -> None:
        self.model.load_state_dict(model_tensors(loaded_state))

    @plain_errors()
    def get_average_eval_image_metrics(
        self, step: int | None = None, output_path: Path | None = None, get_std: bool = False
    ) -> dict[str, float]:
        """Each score's mean over the pictures that have it: a frame in which nothing moves has no `psnr_moving`."""
        dataset, scores = self.datamanager.eval_dataset, defaultdict(list)
        cameras = dataset.cameras
        for index in track(range(len(dataset)), "Evaluating", transient=True):
            batch, start = dataset[index], time.perf_counter()
            outputs = self.model.get_outputs_for_camera(cameras[index : index + 1])
            outputs["rgb"] = outputs["rgb"].cpu()  # Waits for a GPU, so that the time is the render's.
            fps = 1 / (time.perf_counter() - start)
            found, images = self.model.get_image_metrics_and_images(outputs, batch)
            for name, value in {**found, "fps": fps}.items():
                if not math.isnan(value):
                    scores[name].append(value)
            if output_path is not None:
                Image.fromarray(to_bytes(images["img"])).save(output_path / f"eval_img_{index:04d}.png")
        means = {name: float(np.mean(values)) for name, values in scores.items()}
        return means | {f"{name}_std": float(np.std(values)) for name, values in scores.items() if get_std}
