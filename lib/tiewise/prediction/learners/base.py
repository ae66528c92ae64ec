"""What the grid asks of a classifier."""

from typing import NamedTuple, Protocol

from tiewise.kernels.arrays import Bools, Floats, Ints


class Fit(NamedTuple):
    high: Bools  # the prediction for each test cell
    importance: Floats | None = None  # each feature's share of the decrease in impurity


class Learner(Protocol):
    """Prepared once for a fold's cells, then fitted at each cutoff."""

    def fit(self, counts: Ints, seed: int) -> Fit:
        """Fit to the (low, high) ties in each training cell, with the classes weighted equally."""
