"""Guards nerfstudio's own commands when they are given one of our runs. With any other run they are as they were.

None of them asks the method about any of this:

- `ns-viewer` drops the run's viewer settings for its own, which listen on every interface.
- They load `config.yml` and the checkpoint unchecked, and end in a traceback if either is damaged.
- They replace files without a word, and end in a traceback on a full disk. See `outputs.py`.
- `ns-export` works in single precision, which cannot hold the origin of a georeferenced capture.
- `ns-render --check-occlusions` looks the wrong way. See `occlusions.py`.
"""

import json
import re
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import ModuleType
from typing import Any

from splatcore.errors import plain_errors
from splatcore.io.origin import ORIGIN, origin_note, origin_text
from splatcore.io.run_folder import is_our_run
from splatcore.io.storage import check_state
from splatcore.ns.compat import occlusions
from splatcore.ns.compat.outputs import Outputs, outputs_of, replacing
from splatcore.ns.stored_config import read_config

LOOPBACK, EVERY_INTERFACE = "127.0.0.1", "0.0.0.0"
RENDER = "nerfstudio.scripts.render"
COMMANDS = {
    "nerfstudio.scripts.eval": ["ComputePSNR"],
    "nerfstudio.scripts.exporter": ["ExportCameraPoses", "ExportGaussianSplat"],
    RENDER: ["DatasetRender", "RenderCameraPath", "RenderInterpolated", "SpiralRender"],
    "nerfstudio.scripts.viewer.run_viewer": ["RunViewer"],
}
"""Those that work on our runs. The other exporters need rays, and stop before they write."""


def mend(module: ModuleType) -> None:
    """Given the module of one of nerfstudio's commands, once it has been imported."""
    for name in COMMANDS.get(module.__name__, ()):
        command = getattr(module, name)
        command.main = _guarded(command.main, name)
    if module.__name__ == RENDER:
        vars(module)["_render_trajectory_video"] = occlusions.checking(module._render_trajectory_video)


def _guarded(main: Callable[[Any], None], name: str) -> Callable[[Any], None]:
    @wraps(main)
    def guarded(command: Any) -> None:
        if not is_our_run(command.load_config):
            return main(command)
        with plain_errors():
            config = _checked(command.load_config)
            if name == "RunViewer":
                _keep_private(command.viewer)
                return main(command)
            if name in COMMANDS[RENDER]:
                occlusions.refuse_idle(command, dataset=name == "DatasetRender")
            with replacing(outputs := outputs_of(name, command)):
                main(command)
                if name.startswith("Export"):
                    _add_origin(config, outputs)
        return None

    return guarded


def _checked(path: Path) -> Any:
    config = read_config(path.parent, path.name)
    if newest := max(config.get_checkpoint_dir().glob("*.ckpt"), default=None):
        check_state(newest)
    return config


def _keep_private(viewer: Any) -> None:
    """Only the command line tells nerfstudio's default from the same address given on purpose."""
    named = any(re.match(r"--viewer\.websocket[-_]host\b", word) for word in sys.argv)
    if viewer.websocket_host == EVERY_INTERFACE and not named:
        viewer.websocket_host = LOOPBACK


def _add_origin(config: Any, outputs: Outputs) -> None:
    """Add the origin to exported poses, since JSON holds any precision, and write it beside exported Gaussians."""
    datamanager = config.pipeline.datamanager
    if not any(origin := datamanager.record().origin):
        return
    for file in outputs.files:
        if file.name.endswith(ORIGIN):
            file.write_text(origin_text(origin), "utf-8")
            print(origin_note(origin, file))
        elif file.name.startswith("transforms_") and file.suffix == ".json" and file.exists():
            frames = json.loads(file.read_bytes())
            for frame in frames:
                for row, offset in zip(frame["transform"], origin, strict=True):
                    row[3] += offset
            file.write_text(json.dumps(frames, indent=4), "utf-8")
