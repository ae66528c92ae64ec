"""Columns as ranks, and ranks in bins."""

from dataclasses import dataclass

import numpy as np

from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.arrays import Codes, Indices


@dataclass(frozen=True)
class Binned:
    """A column in few levels, numbered from the lowest."""

    codes: Codes  # each tie's bin
    levels: Floats  # each bin's mean rank, between 0 and 1


@dataclass(frozen=True)
class Ranked:
    """A column's order, in which nulls are lowest and equal values share their mean rank."""

    order: Indices  # each tie's place among the distinct values
    counts: Ints  # ties at each distinct value

    @classmethod
    def of(cls, values: Floats) -> Ranked:
        filled = np.where(np.isnan(values), -np.inf, values)
        _, order, counts = np.unique(filled, return_inverse=True, return_counts=True)
        return cls(order.astype(np.uint32), counts)

    @property
    def levels(self) -> Floats:
        """The rank of each distinct value, between 0 and 1."""
        return (np.cumsum(self.counts) - self.counts / 2) / len(self.order)

    @property
    def ranks(self) -> Floats:
        return self.levels[self.order]

    def among(self, ties: Ints) -> Ranked:
        """The order of some of the ties."""
        order = self.order[ties]
        counts = np.bincount(order)
        return Ranked((np.cumsum(counts > 0, dtype=np.uint32) - 1)[order], counts[counts > 0])

    def binned(self, bins: int) -> Binned:
        """At most `bins` bins. Equal values stay together, and few values get a bin each."""
        bin_of_value = _bin_of_value(self.counts, bins)
        ties = np.bincount(bin_of_value, self.counts)
        levels = (np.cumsum(ties) - ties / 2) / len(self.order)
        return Binned(bin_of_value.astype(np.uint16)[self.order], levels)


def _bin_of_value(counts: Ints, bins: int) -> Ints:
    if len(counts) <= bins:
        return np.arange(len(counts))
    # A common value fills one bin however common it is, so that a column of mostly zeros
    # spends its other bins on the rest.
    commonest = np.sort(counts)[::-1][:bins]
    rest = counts.sum() - (np.cumsum(commonest) - commonest)
    bin_size = (rest / np.arange(bins, 0, -1)).min()
    weights = np.minimum(counts / bin_size, 1.0)
    return np.unique((np.cumsum(weights) - weights / 2).astype(np.int64), return_inverse=True)[1]


def spearman(first: Floats, second: Floats) -> float | None:
    """The rank correlation, with nulls lowest; None if either column is constant."""
    ranked = Ranked.of(first), Ranked.of(second)
    if min(len(column.counts) for column in ranked) < 2:
        return None
    return float(np.corrcoef(ranked[0].ranks, ranked[1].ranks)[0, 1])
