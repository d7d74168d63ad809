"""One reader for each capture layout."""

from typing import Literal

HoldOut = Literal["auto", "listed", "none"]
"""Which views are not trained on: the capture's own list or else a default, its own list alone, or none."""
