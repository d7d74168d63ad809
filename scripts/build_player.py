"""The build hook that puts the browser player in the wheel. It builds in a copy of `web/`."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PLAYER = "splatcore/publish/splat-player.js"
NO_NODE = "Building the browser player needs Node.js 26 and its npm, from https://nodejs.org. A wheel has it built."


class PlayerHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (npm := shutil.which("npm")) is None:
            raise SystemExit(NO_NODE)
        self._folder = tempfile.TemporaryDirectory()
        web = shutil.copytree(
            Path(self.root, "web"), Path(self._folder.name, "web"), ignore=shutil.ignore_patterns("node_modules")
        )
        player = Path(self.root if version == "editable" else self._folder.name, PLAYER)
        subprocess.run([npm, "ci", "--omit=dev", "--prefer-offline"], cwd=web, check=True)
        subprocess.run([npm, "run", "build", "--", player], cwd=web, check=True)
        if version != "editable":
            build_data["force_include"][str(player)] = PLAYER

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
