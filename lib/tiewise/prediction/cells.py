"""Ties with the same binned features form a cell, and a fit needs only each cell's class counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.arrays import Codes
from tiewise.prediction.ranks import Binned

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Split:
    """The cells that a fold trains on and those it is tested on, as (feature, cell) bins."""

    train: Codes
    test: Codes
    levels: list[Floats]  # each feature's rank in each bin


@dataclass(frozen=True)
class Cells:
    codes: Codes  # (feature, cell)
    levels: list[Floats]
    of_tie: Ints

    @classmethod
    def of(cls, columns: Sequence[Binned]) -> Cells:
        # A 64-bit hash stands for the row of bins: sorting the rows would cost more than the fits.
        key = np.zeros(len(columns[0].codes), np.uint64)
        for column in columns:
            key *= _MIXER
            key += column.codes
        of_tie, distinct = pd.factorize(key)
        member = np.empty(len(distinct), np.int64)
        member[of_tie] = np.arange(len(key))
        codes = np.stack([column.codes[member] for column in columns])
        return cls(codes, [column.levels for column in columns], of_tie)

    def split(self, train_ties: Ints, test_ties: Ints) -> tuple[Split, Ints, Ints]:
        """The cells that each side occupies, and each of its ties' place among them."""
        train, train_cell = self._occupied(train_ties)
        test, test_cell = self._occupied(test_ties)
        return Split(train, test, self.levels), train_cell, test_cell

    def _occupied(self, ties: Ints) -> tuple[Codes, Ints]:
        cell = self.of_tie[ties]
        occupied = np.zeros(self.codes.shape[1], np.bool_)
        occupied[cell] = True
        return self.codes.compress(occupied, axis=1), (np.cumsum(occupied) - 1)[cell]


def class_counts(cell: Ints, band_ends: Ints) -> Iterator[Ints]:
    """The (low, high) ties in each cell at each cutoff in turn, given ties in order of band.

    Raising the cutoff moves one band from high to low, so all cutoffs cost one pass over the ties.
    """
    total = np.bincount(cell)
    low = np.zeros_like(total)
    for band in np.split(cell, band_ends)[:-1]:
        low += np.bincount(band, minlength=len(total))
        yield np.stack([low, total - low])
