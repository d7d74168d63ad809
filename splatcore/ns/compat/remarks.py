"""Drops what nerfstudio's writer says about its own settings, even in `ns-viewer`, out of a plugin's reach."""

from types import SimpleNamespace

from wrapt import lazy_import

_REAL = lazy_import("nerfstudio.utils.rich_utils", "CONSOLE")
# Its two calls of `log` say that the table of steps is off, and how many lines the table has.
_CONSOLE = SimpleNamespace(log=lambda remark: None, print=lambda *line: _REAL.print(*line))
STAND_INS: dict[str, dict[str, object]] = {
    "nerfstudio.utils.writer": {"nerfstudio.utils.rich_utils": SimpleNamespace(CONSOLE=_CONSOLE)}
}
