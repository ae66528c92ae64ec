"""Draw a seeded sample of focal ties, and send the driver what it needs of each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tiewise.clock import WEEK_HOURS, local_hours
from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Array, Floats, Ints, pair_lottery, row_of_item
from tiewise.kernels.bloom_filter import BloomFilter
from tiewise.tie_table.features import week_hours

SAMPLE_SIZE = 50_000
LEFT_FOR_PREDICT = 500_000
"""`predict`'s default sample. Ties are reserved only out of those beyond it."""
_FEWEST_WORTH_RESERVING = 5_000
EXAMPLE_CONTACTS = 50


class Draw(NamedTuple):
    """The ties whose lottery number is below `share`."""

    seed: int
    share: float

    def holds(self, a: Ints, b: Ints) -> Array:
        return pair_lottery(a, b, self.seed) < self.share

    def rows(self, a: Ints, b: Ints) -> Ints:
        return np.flatnonzero(self.holds(a, b))


class SampledOverlaps(NamedTuple):
    a: Ints
    b: Ints
    degree_a: Array
    degree_b: Array
    common_neighbours: Array
    overlap: Floats
    dynamic_overlap: Floats


class SampledEvents(NamedTuple):
    """Ragged fields are laid end to end, tie after tie."""

    a: Ints
    b: Ints
    contacts: Ints
    hours_in_use: Ints
    hours: Array
    hour_counts: Array
    times: Ints
    """Only of the ties with few enough events to be examples."""


def sample_events(
    ties: Histories, draw: Draw, sieve: BloomFilter | None, timezone: str
) -> Iterator[Addressed]:
    rows = draw.rows(ties.a, ties.b)
    if sieve:
        rows = rows[sieve.may_hold(ties.a[rows]) & sieve.may_hold(ties.b[rows])]
    ties = ties.take(rows)
    tie_of_event, contacts = row_of_item(ties.offsets), np.diff(ties.offsets)
    cells = tie_of_event * WEEK_HOURS + week_hours(local_hours(ties.time, timezone))
    cells, counts = np.unique(cells, return_counts=True)
    yield (
        DRIVER,
        SampledEvents(
            ties.a,
            ties.b,
            contacts,
            np.bincount(cells // WEEK_HOURS, minlength=len(rows)),
            (cells % WEEK_HOURS).astype(np.uint8),
            counts.astype(np.int32),
            ties.time[contacts[tie_of_event] <= EXAMPLE_CONTACTS],
        ),
    )


def reservation(draw: Draw, focal_ties: int) -> Draw:
    """The part of the sample whose overlap may be consulted."""
    spare = min(0.9 * (focal_ties - LEFT_FOR_PREDICT), draw.share * focal_ties)
    return Draw(draw.seed, spare / focal_ties if spare >= _FEWEST_WORTH_RESERVING else 0)
