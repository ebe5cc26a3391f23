"""How a window lies in a row of a table."""

from typing import NamedTuple

import numpy as np


class Layout(NamedTuple):
    """Where a window's channels lie in a row of the table.

    The row begins with each channel, resampled to `length` steps. If the training windows were `unequal` in length,
    two things that resampling hides come next: each channel again at its own rate, cut or mirrored to `length` steps,
    and then the logarithm of the window's length over `length`.
    """

    n_channels: int
    length: int
    unequal: bool

    @property
    def size(self) -> int:
        """The columns that hold the resampled channels."""
        return self.n_channels * self.length

    @property
    def width(self) -> int:
        return 2 * self.size + 1 if self.unequal else self.size

    def resampled(self, rows: np.ndarray) -> np.ndarray:
        """[..., channel, step], from [..., column]. Like the next, it is a view."""
        return rows[..., : self.size].reshape(*rows.shape[:-1], self.n_channels, self.length)

    def at_own_rate(self, rows: np.ndarray) -> np.ndarray:
        return self.resampled(rows[..., self.size * self.unequal :])
