"""`packuv relink` and `padgs relink`"""

import shlex
from pathlib import Path

from splatcore.errors import InputError
from splatcore.io.output import writing
from splatcore.io.run_folder import run_folder
from splatcore.io.storage import owning
from splatcore.ns.config import SplatTrainerConfig
from splatcore.ns.stored_config import read_config


def relink(run: Path, /, data: Path | None = None) -> None:
    """Make a moved or copied run work where it now is, by rewriting the paths in its config.yml.

    Args:
        run: The run's folder, or its config.yml.
        data: Where its capture now is, if that has moved too. Only scoring and resuming need one.
    """
    folder = run_folder(run)
    config = read_config(folder)
    if not isinstance(config, SplatTrainerConfig):
        raise InputError(f"{folder} is not a run of packuv or padgs.")
    model, datamanager, before = config.pipeline.model, config.pipeline.datamanager, config.get_base_dir()
    for name, value in vars(model).items():
        if isinstance(value, Path) and value.is_relative_to(before):
            setattr(model, name, folder / value.relative_to(before))
    config.run_dir = folder
    with writing(folder), owning(folder):
        config.data = datamanager.relink(folder, data)
        config.write()
    if not config.data.exists():
        print(f"Its capture is not at {config.data}. To score or resume the run, relink it with --data.")
    path = shlex.quote(str(folder / "config.yml"))
    print(f"Relinked. To view it: ns-viewer --load-config {path}")
