"""Sums by key that add up across buckets. They are whole numbers, so order does not matter."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tiewise.engine.blocks import Blocks
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, concatenate
from tiewise.kernels.arrays import Array, Floats, Ints
from tiewise.kernels.jit import kernel

UNIT = 2.0**-24
"""Real numbers are summed as whole multiples of this."""

_EXACT_UP_TO_ROWS = 200_000
_MERGED_AT_ONCE = 1_000_000


class Counts(NamedTuple):
    """A histogram with further sums. Each use has a subclass, which is its kind of block."""

    keys: Ints
    """Ascending, each once."""
    sums: Ints
    """A row for each key: how often it occurred, and then the sum of each amount."""

    @classmethod
    def of(cls, keys: Ints, amounts: Array | None = None) -> Self:
        """`amounts` has a row of whole numbers for each of `keys`."""
        numbers, distinct = pd.factorize(keys, sort=True)
        sums = np.bincount(numbers, minlength=len(distinct))[:, None]
        if amounts is not None:
            sums = np.hstack([sums, _add_rows(numbers, amounts.astype(np.int64), len(distinct))])
        return cls(distinct, sums)

    @classmethod
    def merged(cls, parts: Iterable[Self]) -> Self:
        """The sum of at least one part, of which only a few are in memory at a time."""
        pending: list[Self] = []
        size = 0
        for part in parts:
            pending.append(part)
            size += part.sums.size
            if size > _MERGED_AT_ONCE + 2 * pending[0].sums.size:
                pending = [cls._compacted(pending)]
                size = pending[0].sums.size
        return cls._compacted(pending)

    @classmethod
    def _compacted(cls, parts: list[Self]) -> Self:
        keys, sums = concatenate(parts)
        numbers, distinct = pd.factorize(keys, sort=True)
        return cls(distinct, _add_rows(numbers, np.ascontiguousarray(sums), len(distinct)))

    @property
    def frequency(self) -> Ints:
        return self.sums[:, 0]


class Grid(NamedTuple):
    """Bins for histograms of alphas and TMDTs, which lie between −1 and 2."""

    steps: int
    """How many bins make up 1."""

    @staticmethod
    def for_rows(rows: int) -> Grid:
        """A small study's values stay apart, and a large one's histograms stay small."""
        return Grid(10**9 if rows <= _EXACT_UP_TO_ROWS else 10**4)

    def keys(self, series: Array | int, values: Floats) -> Ints:
        """A key for each value in the histogram numbered `series`."""
        bins = np.rint((values + 1) * self.steps).astype(np.int64)
        return np.asarray(series, np.int64) * 4 * self.steps + bins

    def series(self, keys: Ints) -> Ints:
        return keys // (4 * self.steps)

    def histograms(self, counts: Counts) -> dict[int, Histogram]:
        series, bins = np.divmod(counts.keys, 4 * self.steps)
        values = (bins - self.steps) / self.steps
        return {
            int(series[run.start]): Histogram(values[run], counts.frequency[run])
            for run in runs(series)
        }


class Histogram(NamedTuple):
    values: Floats
    """Ascending, each once."""
    counts: Ints

    def quantiles(self, shares: list[float]) -> Floats:
        """Interpolated linearly, as NumPy's are."""
        passed = np.cumsum(self.counts)
        place = np.array(shares) * (passed[-1] - 1)
        low, high = (
            self.values[np.searchsorted(passed, rank, "right")]
            for rank in (np.floor(place), np.ceil(place))
        )
        return np.asarray(low + (high - low) * (place % 1))


def in_units(values: Floats) -> Ints:
    return np.rint(values / UNIT).astype(np.int64)


def run_offsets(labels: Array) -> Ints:
    """Where each run of equal labels begins, and where the last one ends."""
    begins = np.ones(len(labels) + 1, bool)
    begins[1:-1] = labels[1:] != labels[:-1]
    return np.flatnonzero(begins)


def runs(labels: Array) -> Iterator[slice]:
    offsets = run_offsets(labels).tolist()
    return map(slice, offsets[:-1], offsets[1:], strict=True)


def add_up(blocks: Blocks, *kinds: type[Counts]) -> list[Counts]:
    """The total of each kind of block. They are addressed to bucket 0, whose task merges them."""

    def merge(_: int, inbox: Inbox) -> Iterator[Addressed]:
        yield DRIVER, [kind.merged(inbox.each(kind)) for kind in kinds]

    (totals,) = blocks.only(*kinds).group(1, merge).collect(list)
    return totals


@kernel
def _add_rows(numbers: Ints, amounts: Ints, size: int) -> Ints:
    sums = np.zeros((size, amounts.shape[1]), np.int64)
    for row in range(len(numbers)):
        for column in range(amounts.shape[1]):
            sums[numbers[row], column] += amounts[row, column]
    return sums
