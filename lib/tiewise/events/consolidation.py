"""Turn the records of one bucket into each tie's sorted history, with an event a contact."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tiewise.engine.serialisation import take
from tiewise.events.calls import SortedRows, comparable, merge_legs, pair_sides
from tiewise.events.histories import Histories
from tiewise.events.packing import FORWARD, Records
from tiewise.input.values.calls import INCOMING
from tiewise.kernels.arrays import Array, Bools, Ints, group_rows, number_pairs, row_of_item
from tiewise.kernels.jit import kernel
from tiewise.settings import MICROS

_SHORT_RUN = 48


class Merging(NamedTuple):
    """What is done to rows to make events of them."""

    deduplicate: bool = False
    has_sides: bool = False
    resolution: int | None = None
    """Microseconds a snapshot."""
    window: tuple[int, int] | None = None
    """This applies once a call's rows are one, so that the call falls on one side of an edge."""
    directed: bool = True


def consolidate(records: Records, merging: Merging) -> tuple[Histories, Counter[str]]:
    """Return the histories, and how many rows of each kind did not become events of their own."""
    counts: Counter[str] = Counter()
    ties, first_rows = number_pairs(records.a, records.b)
    order, offsets = group_rows(ties, len(first_rows))
    time = records.time.take(order)
    repeats = _order_simultaneous(records, order, *_sort_each(offsets, time, order))
    call = None if records.call is None else records.call.take(order)
    channel = None if records.channel is None else records.channel.take(order)
    duration, bits = records.duration.take(order), records.flags.take(order)
    a, b = records.a.take(first_rows), records.b.take(first_rows)
    if not merging.deduplicate and not merging.resolution:
        # Those with a call id are legs of one call.
        counts["duplicates"] = len(repeats) if call is None else int((call[repeats] == 0).sum())
    are_calls = merging.has_sides or call is not None
    if not (are_calls or merging.resolution or (merging.deduplicate and len(repeats))):
        return Histories(a, b, offsets, time, duration, bits.view(np.bool_), channel), counts

    rows = SortedRows(row_of_item(offsets), time, duration, bits, call, channel)

    def without(dropped: Bools, kind: str) -> SortedRows:
        counts[kind] += int(dropped.sum())
        return take(rows, np.flatnonzero(~dropped)) if dropped.any() else rows

    if merging.deduplicate:
        rows = without(np.bincount(repeats, minlength=len(time)) > 0, "duplicates_dropped")
    if merging.has_sides and call is not None:
        rows = without(merge_legs(rows, each_side=True), "merged_legs")
    if merging.has_sides:
        rows = without(pair_sides(rows), "paired_sides")
    if call is not None:
        rows = without(merge_legs(rows, each_side=False), "merged_legs")
    if merging.window:
        start, end = merging.window
        rows = without((rows.time < start) | (rows.time >= end), "outside_observation")
    if merging.resolution:
        rows = without(_follows(rows, 0), "repeated_snapshots")
        continues = _follows(rows, merging.resolution)
        snapshots = np.diff(np.flatnonzero(~continues), append=len(continues))
        rows = without(continues, "merged_snapshots")
        rows = rows._replace(duration=snapshots * (merging.resolution / MICROS))
    sizes = np.bincount(rows.tie, minlength=len(a))
    offsets = np.r_[0, np.cumsum(sizes[sizes > 0])]
    forward = (rows.flags & FORWARD > 0) | (not merging.directed)
    per_event = rows.time, rows.duration, forward, rows.channel
    return Histories(a[sizes > 0], b[sizes > 0], offsets, *per_event), counts


def find_mailings(records: Records, most: int, deduplicate: bool) -> Bools:
    """Find the rows of a source that has more than `most` events in their second."""
    second, _ = number_pairs(records.source, records.time // MICROS)
    counted = np.ones(len(second), np.bool_)
    if deduplicate:
        numbers, first_rows = number_pairs(records.a, records.b)
        for key in (records.time, *_tie_breakers(records)):
            numbers, first_rows = number_pairs(numbers, key.astype(np.int64))
        counted = first_rows[numbers] == np.arange(len(second))
    # A call has at most one row on each side, so the fuller side counts the calls.
    incoming = records.flags & INCOMING > 0
    sent, received = (np.bincount(second, counted & side) for side in (~incoming, incoming))
    return np.asarray(np.maximum(sent, received)[second] > most)


def _tie_breakers(records: Records) -> list[Array]:
    optional = [key for key in (records.call, records.mark, records.channel) if key is not None]
    return [comparable(records.duration), records.flags, *optional]


def _order_simultaneous(records: Records, order: Ints, places: Ints, instants: Ints) -> Ints:
    """Order rows of one tie and time by all their values. Returns where rows repeat exactly."""
    rows = order[places]
    keys = [instants, *_tie_breakers(take(records, rows))]
    ranked = np.lexsort(keys[::-1])
    order[places] = rows[ranked]
    same = np.logical_and.reduce([key[ranked][1:] == key[ranked][:-1] for key in keys])
    return np.asarray(places[1:][same])


def _follows(rows: SortedRows, within: int) -> Bools:
    follows = np.zeros(len(rows.tie), np.bool_)
    follows[1:] = (np.diff(rows.tie) == 0) & (np.diff(rows.time) <= within)
    return follows


@kernel
def _sort_each(offsets: Ints, time: Ints, order: Ints) -> tuple[Ints, Ints]:
    """Sort each tie's `time` and `order` by time, in place.

    Returns the places of rows that share their tie and time, each with the first such place.
    """
    places, instants = np.empty(len(time), np.int64), np.empty(len(time), np.int64)
    count = 0
    for tie in range(len(offsets) - 1):
        first, end = offsets[tie], offsets[tie + 1]
        # Insertion is quickest on rows that are few or nearly in order; it gives up on others.
        moves = _SHORT_RUN * _SHORT_RUN + 8 * (end - first)
        for i in range(first + 1, end):
            moment, row, j = time[i], order[i], i
            while j > first and time[j - 1] > moment:
                time[j], order[j] = time[j - 1], order[j - 1]
                j -= 1
            time[j], order[j] = moment, row
            moves -= i - j
            if moves < 0:
                _merge_sort(time[first:end], order[first:end])
                break
        run = first
        for i in range(first, end):
            if time[i] != time[run]:
                run = i
            if i > run or (i + 1 < end and time[i + 1] == time[i]):
                places[count], instants[count] = i, run
                count += 1
    return places[:count], instants[:count]


@kernel
def _merge_sort(time: Ints, order: Ints) -> None:
    ranked = np.argsort(time, kind="mergesort")
    times, rows = time.copy(), order.copy()
    for i in range(len(ranked)):
        time[i], order[i] = times[ranked[i]], rows[ranked[i]]
