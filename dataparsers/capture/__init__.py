"""A capture in memory, and what all layouts share: splits, masks, depth maps, clocks and checks."""

from typing import Literal

HoldOut = Literal["auto", "listed", "none"]
"""Which views are not trained on: the capture's own list or else a default, its own list alone, or none."""
