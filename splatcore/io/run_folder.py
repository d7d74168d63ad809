"""The files of a run's folder that can be found, read and written without nerfstudio."""

import re
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from splatcore.errors import InputError
from splatcore.io.storage import load_state, save_state

CONFIG, STATE, RECORD, CHECKPOINTS = "config.yml", "resume.pt", "cameras.pt", "nerfstudio_models"
MODEL_PREFIX = "_model."  # nerfstudio's pipeline gives it to the model's tensors.


def run_folder(run: Path) -> Path:
    """Return a run's folder, given that or its config.yml."""
    return (run.parent if run.name == CONFIG else run).expanduser().resolve()


def is_our_run(config: Path) -> bool:
    """Tell a config.yml of ours by the classes that it names, or by the record beside a damaged one."""
    try:
        text = config.read_bytes()
    except OSError:
        return False
    return bool(re.search(rb"python/object:(packuv|padgs)_ns\.", text)) or (
        config.with_name(RECORD).exists() and (b"\0" in text or not text)
    )


def find_resumable(load_dir: Path) -> Path:
    """Return the run that `--load-dir` names, by its folder or, as for other methods, by its checkpoints' folder."""
    folder = load_dir.expanduser().resolve()
    run = folder.parent if folder.name == CHECKPOINTS and not (folder / CONFIG).is_file() else folder
    if not (run / CONFIG).is_file():
        raise InputError(f"--load-dir {load_dir} is not a run's folder: it has no {CONFIG}.")
    if not (run / STATE).exists() and any(run.glob(f"{CHECKPOINTS}/*")):
        raise InputError(f"{run} has no {STATE}, so ns-train cannot resume it.")
    return run


def write_checkpoint(run: Path, step: int, model: Mapping[str, Tensor], only_latest: bool = True) -> None:
    """Write what nerfstudio's tools load. They fail on any other file in its folder, so it is staged outside."""
    path = run / CHECKPOINTS / f"step-{step:09d}.ckpt"
    path.parent.mkdir(exist_ok=True)
    save_state(path, {"step": step, "pipeline": {MODEL_PREFIX + name: value for name, value in model.items()}}, run)
    for old in set(path.parent.glob("*.ckpt")) - {path} if only_latest else ():
        old.unlink()


def read_checkpoint(run: Path) -> dict[str, Tensor]:
    """Return the model's tensors from the newest checkpoint, or nothing if there is none."""
    newest = max(run.glob(f"{CHECKPOINTS}/*.ckpt"), default=None)
    return model_tensors(load_state(newest)["pipeline"]) if newest else {}


def model_tensors(pipeline: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(MODEL_PREFIX): value for name, value in pipeline.items()}
