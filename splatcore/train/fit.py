"""What a method's fit offers to the programs that drive it: `ns-train`, and the Python API."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from jaxtyping import Float
from torch import Tensor


class Fit(Protocol):
    total_steps: int
    """The most steps that are left to take."""

    @property
    def position(self) -> int:
        """A number that changes whenever `state` would."""

    @property
    def done(self) -> float:
        """The share of the whole fit that is finished."""

    def describe(self) -> str:
        """Say in one line what work is planned."""

    def steps(self) -> Iterator[Tensor]:
        """Take the steps one at a time, and yield the loss of each."""

    def state(self) -> dict[str, Any]:
        """Between steps, return tensors and plain values from which the fit can go on as if it had not stopped."""

    def checkpoint(self) -> dict[str, Tensor]:
        """Return what nerfstudio's tools load to show the scene."""

    def report(self) -> dict[str, Any]:
        """Return the method's own part of report.json."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Progress:
    """What a progress callback is told after each step, and once more when the fit has ended."""

    step: int
    """How many steps the run has taken."""
    done: float
    """The share of the fit that is finished, from 0 to 1."""
    loss: Float[Tensor, ""]
    """The last step's. It is a tensor, so that a GPU is waited for only if it is read."""
