"""The eight ways in which metadata can turn or mirror a stored picture for display."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Orientation:
    """Swaps rows with columns, then reverses the order of either."""

    transposed: bool = False
    reversed_rows: bool = False
    reversed_columns: bool = False

    @staticmethod
    def of_exif(tag: object) -> Orientation:
        """Read EXIF's and TIFF's orientation. Values other than 2 to 8 leave a picture as it is."""
        return Orientation(tag in (5, 6, 7, 8), tag in (3, 4, 7, 8), tag in (2, 3, 6, 7))

    @staticmethod
    def of_matrix(matrix: Sequence[int]) -> Orientation:
        """Read a video's display matrix, which shows the stored pixel (x, y) at (a·x + c·y, b·x + d·y)."""
        a, b, _, c, d = matrix[:5]
        return Orientation(True, b < 0, c < 0) if abs(b) > abs(a) else Orientation(False, d < 0, a < 0)

    @property
    def inverse(self) -> Orientation:
        return Orientation(True, self.reversed_columns, self.reversed_rows) if self.transposed else self

    def then(self, other: Orientation) -> Orientation:
        """Return the orientation that does this and then the other."""
        rows, columns = (self.reversed_rows, self.reversed_columns)[:: -1 if other.transposed else 1]
        return Orientation(
            self.transposed != other.transposed, rows != other.reversed_rows, columns != other.reversed_columns
        )

    def size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Return the width and height that a picture of this size gets, or had before."""
        return size[::-1] if self.transposed else size

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        turned = pixels.swapaxes(0, 1) if self.transposed else pixels
        return np.ascontiguousarray(turned[:: -1 if self.reversed_rows else 1, :: -1 if self.reversed_columns else 1])


AS_STORED = Orientation()
