"""viser reads the index of its archive of 4,000 icons again for each one, which is most of a page's start-up."""

import tarfile
from contextlib import nullcontext
from functools import cache
from types import SimpleNamespace

from viser import _icons


@cache
def keep_icons_open() -> None:
    opened = cache(lambda path: nullcontext(tarfile.open(path)))  # noqa: SIM115
    vars(_icons)["tarfile"] = SimpleNamespace(open=opened)
