"""The levels of `--effort`."""

from typing import Literal

Effort = Literal["draft", "standard", "paper"]
