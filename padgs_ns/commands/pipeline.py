"""A finished run in nerfstudio's terms, as `ns-eval` would load it."""

from pathlib import Path
from typing import Any

from padgs_ns.trainer import PaDGSTrainerConfig
from splatcore.errors import InputError
from splatcore.io.run_folder import read_checkpoint, run_folder
from splatcore.ns.stored_config import read_config


def load_pipeline(run: Path) -> Any:
    folder = run_folder(run)
    config = read_config(folder)
    if not isinstance(config, PaDGSTrainerConfig) or not (state := read_checkpoint(folder)):
        raise InputError(f"{folder} is not a run of padgs with a checkpoint.")
    pipeline = config.pipeline.setup(device="cuda", test_mode="test")
    pipeline.model.load_state(state)
    return pipeline.eval()
