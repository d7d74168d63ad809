"""Reading a run's config.yml, and taking over its settings in order to resume it."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import yaml

from splatcore.errors import InputError
from splatcore.io.run_folder import CONFIG

# Options that do not decide the result, or that the fit itself checks against the run.
_FREE = {"data", "frames", "vis", "viewer", "logging", "project_name", "rasterizer", "device_type", "check_pictures"}
_FREE |= {"steps_per_save", "steps_per_eval_image", "save_only_latest_checkpoint", "baked"}
_NOT_INHERITED = {"output_dir", "experiment_name", "timestamp", "run_dir", "load_dir", "load_config"}
_NOT_INHERITED |= {"scene_path", "record_path", "version", "start_paused"}


def read_config(run: Path, name: str = CONFIG) -> Any:
    try:
        config = yaml.load((run / name).read_text("utf-8"), yaml.Loader)
        if not hasattr(config, "pipeline"):
            raise ValueError
        return config
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{run / name} cannot be read: {getattr(error, 'strerror', 'it is damaged')}.") from None


def inherit(config: Any, default: Any, run: Path) -> None:
    """Give `config` the run's value wherever it has the default, and refuse other settings that differ."""
    saved = read_config(run)
    if type(saved) is not type(config):
        raise InputError(f"{run} is not a run of {config.method_name}.")
    _inherit(config, default, saved, run)


def _inherit(config: Any, default: Any, saved: Any, run: Path) -> None:
    for name in (field.name for field in fields(config) if field.name not in _NOT_INHERITED):
        given, usual, before = (getattr(source, name) for source in (config, default, saved))
        if given == usual:
            setattr(config, name, before)
        elif is_dataclass(given) and name not in _FREE:
            _inherit(given, usual, before, run)
        elif name not in _FREE and (given.expanduser().resolve() if isinstance(given, Path) else given) != before:
            raise InputError(f"{run} was started with {name.replace('_', '-')} {before}, not {given}: leave it out.")
