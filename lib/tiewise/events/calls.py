"""Make one event of the rows that a call leaves: its legs, and its two sides."""

from typing import NamedTuple

import numpy as np

from tiewise.clock import DAY
from tiewise.events.packing import FORWARD
from tiewise.input.values.calls import INCOMING, OUTGOING
from tiewise.kernels.arrays import Array, Bools, Floats, Ints, group_rows, number_pairs
from tiewise.kernels.jit import kernel
from tiewise.settings import MICROS

SIDES_APART = 30 * MICROS
"""The clocks of a call's two sides may differ this much, where only the duration joins them."""
CALL_ID_LIFE = DAY
"""Switches reuse call ids, so rows further apart than this are different calls."""


class SortedRows(NamedTuple):
    """Records in order of tie and time."""

    tie: Ints
    time: Ints
    duration: Floats
    flags: Array
    call: Ints | None
    channel: Array | None


def merge_legs(rows: SortedRows, each_side: bool) -> Bools:
    """Find the later legs of each call. The earliest is the event, and takes the longest talk."""
    assert rows.call is not None
    merged = np.zeros(len(rows.tie), np.bool_)
    kinds = rows.flags if each_side else np.zeros_like(rows.flags)
    _merge_legs(rows.tie, rows.call, kinds, rows.time, rows.duration, CALL_ID_LIFE, merged)
    return merged


def pair_sides(rows: SortedRows) -> Bools:
    """Find the callee's rows whose call the caller also recorded. The caller's row is the event."""
    outgoing, incoming = rows.flags & OUTGOING > 0, rows.flags & INCOMING > 0
    calling = rows.tie * 2 + (rows.flags & FORWARD)
    free = outgoing | incoming

    def pair(eligible: Bools, key: Ints, apart: int) -> None:
        chosen = np.flatnonzero(eligible & free)
        groups, first_rows = number_pairs(calling[chosen], key[chosen])
        order, offsets = group_rows(groups, len(first_rows))
        _match(chosen[order], offsets, rows.time, rows.duration, outgoing, apart, free)

    duration = comparable(rows.duration)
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
    """Pair the sides in each group, earliest first, which pairs as many as can be paired."""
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


def comparable(duration: Floats) -> Ints:
    """Return integers that are equal, and ordered, as the durations are. None is -1."""
    return np.where(np.isnan(duration), -1, duration.view(np.int64))


@kernel
def _merge_legs(
    tie: Ints, call: Ints, kinds: Array, time: Ints, duration: Floats, life: int, merged: Bools
) -> None:
    """Keep the first leg of each of a tie's calls in a hash table, which the next tie reuses."""
    slots = np.zeros(2, np.int64)
    start = 0
    while start < len(tie):
        end, size = start + 1, 2
        while end < len(tie) and tie[end] == tie[start]:
            end += 1
        while size < 2 * (end - start):
            size *= 2
        if size > len(slots):
            slots = np.empty(size, np.int64)
        slots[:size] = -1
        for row in range(start, end):
            if not call[row]:
                continue
            slot = call[row] & (size - 1)
            leg = slots[slot]
            while leg >= 0 and (call[leg] != call[row] or kinds[leg] != kinds[row]):
                slot = (slot + 1) & (size - 1)
                leg = slots[slot]
            if leg < 0 or time[row] - time[leg] > life:
                slots[slot] = row
            else:
                merged[row] = True
                if np.isnan(duration[leg]) or duration[row] > duration[leg]:
                    duration[leg] = duration[row]
        start = end
