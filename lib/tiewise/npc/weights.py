"""From each tie's events to its weight in each period, and to the timeline of activity."""

import numpy as np
import pandas as pd

from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Bools, Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.npc.egonets import Edges
from tiewise.settings import MICROS

MINUTE = 60 * MICROS

_FOREVER = 1e12
"""Seconds that outlast any period, and whose microseconds still fit 63 bits."""


def period_edges(
    histories: Histories,
    starts: Ints,
    ends: Ints,
    resolution: float | None,
    drop_up_to: float | None,
    by_duration: bool,
) -> Edges:
    """The filter sees an event's whole duration, and what remains is split across periods.

    A snapshot falls where its time does. Another event counts where it starts, and its duration
    where it elapses.
    """
    tie, period, weight = _weigh(
        histories.offsets,
        histories.time,
        histories.duration,
        _passing(histories, drop_up_to),
        starts,
        ends,
        round((resolution or 0) * MICROS),
        by_duration,
    )
    return Edges(histories.a[tie], histories.b[tie], period, weight)


def active_people(histories: Histories, drop_up_to: float | None) -> Ints:
    """The keys of those with an event that passes the filter."""
    ties = np.logical_or.reduceat(_passing(histories, drop_up_to), histories.offsets[:-1])
    return pd.unique(np.concatenate([histories.a[ties], histories.b[ties]]))


def _passing(histories: Histories, drop_up_to: float | None) -> Bools:
    """An event with no duration, such as a text, always passes."""
    longest = -np.inf if drop_up_to is None else drop_up_to + 0.5 / MICROS
    return ~(histories.duration <= longest)


@kernel
def _weigh(
    offsets: Ints,
    time: Ints,
    duration: Floats,
    passing: Bools,
    starts: Ints,
    ends: Ints,
    snapshot: int,
    by_duration: bool,
) -> tuple[Ints, Ints, Floats]:
    # Amounts are events or whole microseconds, so their sums are exact.
    amounts = np.zeros(len(starts))
    touched = np.empty(len(starts), np.int64)
    ties, periods, weights = [0][:0], [0][:0], [0.0][:0]
    for tie in range(len(offsets) - 1):
        count = 0
        for event in range(offsets[tie], offsets[tie + 1]):
            if not passing[event]:
                continue
            length = round(min(duration[event], _FOREVER) * MICROS) if duration[event] > 0 else 0
            begin = time[event]
            # The event is a run of steps, and those from `first` to `last` begin in the period.
            step = snapshot if snapshot else 1
            finish = begin + (length if snapshot or by_duration else 1)
            period = np.searchsorted(ends, begin, side="right")
            while period < len(starts) and starts[period] < finish:
                first = -((begin - max(begin, starts[period])) // step)
                last = -((begin - min(finish, ends[period])) // step)
                if last > first:
                    if amounts[period] == 0:
                        touched[count] = period
                        count += 1
                    amounts[period] += (last - first) * step if by_duration else 1
                period += 1
        for period in touched[:count]:
            ties.append(tie)
            periods.append(period)
            weights.append(amounts[period] / MICROS if by_duration else amounts[period])
            amounts[period] = 0
    return np.array(ties), np.array(periods), np.array(weights)


@kernel
def add_activity(time: Ints, duration: Floats, snapshots: bool, origin: int, busy: Ints) -> None:
    """Add to each minute from `origin` its microseconds of contact, or a minute for each event."""
    for event in range(len(time)):
        begin = time[event] - origin
        if not snapshots:
            busy[begin // MINUTE] += MINUTE
            continue
        finish = min(begin + round(duration[event] * MICROS), len(busy) * MINUTE)
        for minute in range(begin // MINUTE, -(-finish // MINUTE)):
            busy[minute] += min(finish, (minute + 1) * MINUTE) - max(begin, minute * MINUTE)
