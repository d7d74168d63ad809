"""Loads nerfstudio's modules, with the stand-ins that the other files here give for some of their imports.

nerfstudio's commands import all of nerfstudio before they look for plugins, so an entry point would come too late.
`hook.pth` is installed beside the packages instead, and sends here the search for each of nerfstudio's modules.
"""

import builtins
import gc
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from splatcore.process.collector import spare_loaded_objects


def find_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, path, target)
    if spec is not None and isinstance(spec.loader, SourceFileLoader):
        spec.loader = _Loader(name, spec.loader.path)
    return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        collecting = gc.isenabled()
        gc.disable()  # Imports make almost no garbage, and searching for it is a fifth of their time.
        try:
            if stand_ins := _stand_ins().get(self.name):
                vars(module)["__builtins__"] = _builtins_with(stand_ins)
            super().exec_module(module)
            if self.name == "nerfstudio.viewer.render_panel":
                from splatcore.ns.compat.render_tab import mend

                mend(module)
            if self.name.startswith("nerfstudio.scripts.") and "entrypoint" in vars(module):
                vars(module)["entrypoint"] = _as_a_command(module.entrypoint)
                if "eval_setup" in vars(module):
                    from splatcore.ns.compat import scripts

                    scripts.mend(module)
        finally:
            if collecting:
                gc.enable()


def _as_a_command(entrypoint: Callable[[], None]) -> Callable[[], None]:
    """Once one of nerfstudio's commands starts, the process is its own, and what it has loaded will never be freed."""

    def run() -> None:
        spare_loaded_objects()
        entrypoint()

    return run


@cache
def _stand_ins() -> dict[str, dict[str, object]]:
    """For each of nerfstudio's modules, what its import statements get in place of which other modules."""
    # These have backslashes in plain strings, which Python reports wherever the installer left no bytecode.
    warnings.filterwarnings("ignore", ".*invalid escape", SyntaxWarning, r".*\b(nerfstudio|nerfacc)[/\\.]")

    from splatcore.ns.compat import pytorch, remarks, start_up

    pytorch.restore()
    merged: dict[str, dict[str, object]] = {}
    for table in (pytorch.STAND_INS, remarks.STAND_INS, start_up.STAND_INS):
        for name, stand_ins in table.items():
            merged.setdefault(name, {}).update(stand_ins)
    return merged


def _builtins_with(stand_ins: dict[str, object]) -> dict[str, Any]:
    """Import statements call the `__import__` of their own module's builtins, so no other module is affected."""

    def importing(name: str, *arguments: Any, **options: Any) -> object:
        return stand_ins[name] if name in stand_ins else builtins.__import__(name, *arguments, **options)

    return {**vars(builtins), "__import__": importing}
