"""A seeded sample of ties, and what the driver needs of each."""

from typing import NamedTuple

import numpy as np

from tiewise.clock import WEEK_HOURS, local_hours
from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Array, Floats, Ints, pair_lottery, row_of_item
from tiewise.tie_table.features import week_hours

LEFT_FOR_PREDICT = 500_000
"""`predict`'s default sample. Ties are reserved only out of those beyond it."""
_FEWEST_WORTH_RESERVING = 5_000
EXAMPLE_CONTACTS = 50


class HashSample(NamedTuple):
    """The ties whose seeded hash, scaled to [0, 1), is below `share`."""

    seed: int
    share: float

    @staticmethod
    def of(size: int, ties: int, seed: int) -> HashSample:
        """A sample of about `size` out of so many `ties`."""
        return HashSample(seed, min(1.0, size / max(ties, 1)))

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
    """The times of those ties only that have few enough events to be examples."""


def sample_events(ties: Histories, sample: HashSample, timezone: str) -> SampledEvents:
    ties = ties.take(sample.rows(ties.a, ties.b))
    tie_of_event, contacts = row_of_item(ties.offsets), np.diff(ties.offsets)
    cells = tie_of_event * WEEK_HOURS + week_hours(local_hours(ties.time, timezone))
    cells, counts = np.unique(cells, return_counts=True)
    return SampledEvents(
        ties.a,
        ties.b,
        contacts,
        np.bincount(cells // WEEK_HOURS, minlength=len(ties.a)),
        (cells % WEEK_HOURS).astype(np.uint8),
        counts.astype(np.int32),
        ties.time[contacts[tie_of_event] <= EXAMPLE_CONTACTS],
    )


def reservation(sample: HashSample, focal_ties: int) -> HashSample:
    """The part of the sample whose overlap may be consulted."""
    spare = min(0.9 * (focal_ties - LEFT_FOR_PREDICT), sample.share * focal_ties)
    return HashSample(sample.seed, spare / focal_ties if spare >= _FEWEST_WORTH_RESERVING else 0)
