"""The records of one bucket become each tie's history: sorted, with one event for each contact."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tiewise.clock import DAY
from tiewise.engine.serialisation import take
from tiewise.events.histories import Histories
from tiewise.events.packing import FORWARD, Records
from tiewise.events.values import INCOMING, OUTGOING
from tiewise.kernels.arrays import Array, Bools, Floats, Ints, group_rows, number_pairs, row_of_item
from tiewise.kernels.jit import kernel
from tiewise.settings import MICROS

SIDES_APART = 30 * MICROS
"""How far the clocks of a call's two sides may differ, where only the duration joins them."""
CALL_ID_LIFE = DAY
"""Switches reuse call ids, so sides further apart than this are different calls."""

_SHORT_RUN = 48


class Merging(NamedTuple):
    """What is done to rows to make events of them."""

    deduplicate: bool = False
    has_sides: bool = False
    resolution: int | None = None
    """Microseconds a snapshot."""
    window: tuple[int, int] | None = None
    """Applied once sides are paired, so that a call across its edge falls on one side of it."""
    directed: bool = True


class _Sorted(NamedTuple):
    tie: Ints
    time: Ints
    duration: Floats
    flags: Array
    call: Ints | None
    channel: Array | None


def consolidate(records: Records, merging: Merging) -> tuple[Histories, Counter[str]]:
    """The histories, and how many rows of each kind did not become events of their own."""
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
        counts["duplicates"] = len(repeats)
    if not (merging.has_sides or merging.resolution or (merging.deduplicate and len(repeats))):
        return Histories(a, b, offsets, time, duration, bits.view(np.bool_), channel), counts

    rows = _Sorted(row_of_item(offsets), time, duration, bits, call, channel)

    def without(dropped: Bools, kind: str) -> _Sorted:
        counts[kind] += int(dropped.sum())
        return take(rows, np.flatnonzero(~dropped)) if dropped.any() else rows

    if merging.deduplicate:
        rows = without(np.bincount(repeats, minlength=len(time)) > 0, "duplicates_dropped")
    if merging.has_sides:
        rows = without(_pair_sides(rows), "paired_sides")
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
    """The rows of a source that has more than `most` events in their second."""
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
    optional = [key for key in (records.call, records.mark) if key is not None]
    return [_comparable(records.duration), records.flags, *optional]


def _comparable(duration: Floats) -> Ints:
    """Integers that are equal, and ordered, as the durations are. None is -1."""
    return np.where(np.isnan(duration), -1, duration.view(np.int64))


def _order_simultaneous(records: Records, order: Ints, places: Ints, instants: Ints) -> Ints:
    """Order rows of one tie and time by all their values. Returns where rows repeat exactly."""
    rows = order[places]
    keys = [instants, *_tie_breakers(take(records, rows))]
    ranked = np.lexsort(keys[::-1])
    order[places] = rows[ranked]
    same = np.logical_and.reduce([key[ranked][1:] == key[ranked][:-1] for key in keys])
    return np.asarray(places[1:][same])


def _follows(rows: _Sorted, within: int) -> Bools:
    follows = np.zeros(len(rows.tie), np.bool_)
    follows[1:] = (np.diff(rows.tie) == 0) & (np.diff(rows.time) <= within)
    return follows


def _pair_sides(rows: _Sorted) -> Bools:
    """The callee's rows whose call the caller also recorded. The caller's row is the event."""
    outgoing, incoming = rows.flags & OUTGOING > 0, rows.flags & INCOMING > 0
    calling = rows.tie * 2 + (rows.flags & FORWARD)
    free = outgoing | incoming

    def pair(eligible: Bools, key: Ints, apart: int) -> None:
        chosen = np.flatnonzero(eligible & free)
        groups, first_rows = number_pairs(calling[chosen], key[chosen])
        order, offsets = group_rows(groups, len(first_rows))
        _match(chosen[order], offsets, rows.time, rows.duration, outgoing, apart, free)

    duration = _comparable(rows.duration)
    if rows.call is None:
        pair(free, duration, SIDES_APART)
    else:
        # Two different call ids are two calls, so a duration joins sides only if one has no id.
        pair(rows.call != 0, rows.call, CALL_ID_LIFE)
        pair(incoming | (rows.call == 0), duration, SIDES_APART)
        pair(outgoing | (rows.call == 0), duration, SIDES_APART)
    return np.asarray(incoming & ~free)


@kernel
def _match(
    rows: Ints,
    offsets: Ints,
    time: Ints,
    duration: Floats,
    outgoing: Bools,
    apart: int,
    free: Bools,
) -> None:
    """In each group, earliest first, which pairs as many sides as can be paired."""
    for group in range(len(offsets) - 1):
        i = j = offsets[group]
        end = offsets[group + 1]
        while i < end and j < end:
            sent, received = rows[i], rows[j]
            if not outgoing[sent]:
                i += 1
            elif outgoing[received] or time[received] < time[sent] - apart:
                j += 1
            elif time[received] > time[sent] + apart:
                i += 1
            else:
                free[sent] = free[received] = False
                if np.isnan(duration[sent]):
                    duration[sent] = duration[received]
                i += 1
                j += 1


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
