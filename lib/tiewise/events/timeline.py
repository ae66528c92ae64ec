"""When events happen: counts for the report, and the exact silences between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tiewise.clock import DAY, HOUR
from tiewise.engine.serialisation import concatenate
from tiewise.kernels.arrays import Floats, Ints
from tiewise.settings import MICROS

FINE_BIN = 300 * MICROS
STRAY_GAP = 30 * DAY
STRAY_SHARE = 0.01

_FINE_UP_TO_ROWS = 50_000_000
_FINE_UP_TO_SPAN = 14 * DAY


class Grain(NamedTuple):
    bin: int
    silence: int
    """Silences longer than this are known exactly."""
    snapshot: int = 0

    @classmethod
    def of(cls, rows: int, max_gap: int | None, snapshot: int) -> Grain:
        shortest = HOUR if max_gap is None else min(HOUR, max_gap)
        return cls(FINE_BIN if rows <= _FINE_UP_TO_ROWS else HOUR, shortest, snapshot)


class Stretches(NamedTuple):
    """Runs of events with no long silence inside."""

    first: Ints
    last: Ints
    events: Ints

    def joined(self, silence: int) -> Stretches:
        """Sort by time, and make one of those that are at most `silence` apart."""
        order = np.argsort(self.first)
        first, last = self.first[order], np.maximum.accumulate(self.last[order])
        starts = np.r_[0, np.flatnonzero(first[1:] - last[:-1] > silence) + 1]
        ends = np.r_[starts[1:], len(first)] - 1
        return Stretches(first[starts], last[ends], np.add.reduceat(self.events[order], starts))


class Timeline(NamedTuple):
    """When some events happen. There is at least one."""

    grain: Grain
    bins: Ints
    counts: Ints
    stretches: Stretches
    last_snapshot: int
    """The last event's time, unless a contact goes on past that."""

    @classmethod
    def of(cls, time: Ints, duration: Floats, grain: Grain) -> Timeline:
        ends = (
            time + np.round(duration * MICROS).astype(np.int64) - grain.snapshot
            if grain.snapshot
            else time
        )
        time = np.sort(time)
        bins = time // grain.bin
        opens = np.r_[0, np.flatnonzero(bins[1:] != bins[:-1]) + 1, len(time)]
        breaks = np.r_[0, np.flatnonzero(np.diff(time) > grain.silence) + 1, len(time)]
        stretches = Stretches(time[breaks[:-1]], time[breaks[1:] - 1], np.diff(breaks))
        return cls(grain, bins[opens[:-1]], np.diff(opens), stretches, int(ends.max()))

    @classmethod
    def merged(cls, parts: Sequence[Timeline]) -> Timeline:
        grain = parts[0].grain
        bins, counts = (
            np.concatenate(p) for p in zip(*((t.bins, t.counts) for t in parts), strict=True)
        )
        stretches = concatenate([part.stretches for part in parts]).joined(grain.silence)
        return cls(grain, *_summed(bins, counts), stretches, max(t.last_snapshot for t in parts))

    @property
    def first(self) -> int:
        return int(self.stretches.first[0])

    @property
    def last(self) -> int:
        return int(self.stretches.last[-1])

    @property
    def events(self) -> int:
        return int(self.counts.sum())

    def activity(self) -> tuple[int, Ints, Ints]:
        """Return a bin width that suits the span, and each filled bin's start and count."""
        width = self.grain.bin if self.last - self.first <= _FINE_UP_TO_SPAN else HOUR
        bins, counts = _summed(self.bins * self.grain.bin // width, self.counts)
        return width, bins * width, counts

    def longest_silence(self, start: int, end: int) -> tuple[int, int] | None:
        """Return the ends of the longest silence, if it is long enough to be known exactly."""
        since, until = np.r_[start, self.stretches.last], np.r_[self.stretches.first, end]
        at = np.argmax(until - since)
        known = until[at] - since[at] > self.grain.silence
        return (int(since[at]), int(until[at])) if known else None

    def without_strays(self) -> tuple[int, int, int, int]:
        """Return the span of the main body of events, and the strays before and after it."""
        first, last, events = self.stretches.joined(STRAY_GAP)
        passed, few = np.cumsum(events), STRAY_SHARE * self.events
        low = int(np.searchsorted(passed, few))
        high = len(events) - 1 - int(np.searchsorted(np.cumsum(events[::-1]), few))
        while True:
            span = last[high] - first[low]
            if low > 0 and first[low] - last[low - 1] <= span:
                low -= 1
            elif high < len(events) - 1 and first[high + 1] - last[high] <= span:
                high += 1
            else:
                before, after = events[:low].sum(), events[high + 1 :].sum()
                return int(first[low]), int(last[high]), int(before), int(after)


def _summed(bins: Ints, counts: Ints) -> tuple[Ints, Ints]:
    distinct, rows = np.unique(bins, return_inverse=True)
    return distinct, np.bincount(rows, counts).astype(np.int64)
