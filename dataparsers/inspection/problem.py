"""What an inspection finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    message: str
    fatal: bool = False
    """Whether the evidence is strong enough to stop training."""
