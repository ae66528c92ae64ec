"""From each tie's events to its weight in each period, and to the timeline of activity."""

from typing import NamedTuple

import numpy as np

from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Array, Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.npc.egonets import sort_few
from tiewise.settings import MICROS

MINUTE = 60 * MICROS

_FOREVER = 1e12
"""Seconds that outlast any period, and whose microseconds still fit 63 bits."""


class Weighing(NamedTuple):
    """How events become the edges of periods.

    The filter sees an event's whole duration, and what remains is split across periods. A
    snapshot falls where its time does. Another event counts where it starts, and its duration
    where it elapses.
    """

    starts: Ints
    ends: Ints
    numbers: Ints
    """Stretches of time in order, and the period that each belongs to."""
    resolution: float | None
    drop_up_to: float | None
    by_duration: bool

    @property
    def periods(self) -> int:
        return int(self.numbers.max()) + 1

    def weigh(self, ties: Histories) -> tuple[Ints, Array, Array]:
        """The tie, period and weight of each edge, by tie and then by period.

        A tie that passes the filter but has no edge is listed once, in the period after the last.
        """
        longest = -np.inf if self.drop_up_to is None else self.drop_up_to + 0.5 / MICROS
        snapshot = round((self.resolution or 0) * MICROS)
        stretches = self.starts, self.ends, self.numbers
        tie, period, amount = _weigh(
            ties.offsets, ties.time, ties.duration, longest, stretches, snapshot, self.by_duration
        )
        # Small 32-bit counts travel as single bytes.
        return tie, period, amount / MICROS if self.by_duration else amount.astype(np.int32)


@kernel
def _weigh(
    offsets: Ints,
    time: Ints,
    duration: Floats,
    drop_up_to: float,
    stretches: tuple[Ints, Ints, Ints],
    snapshot: int,
    by_duration: bool,
) -> tuple[Ints, Array, Ints]:
    starts, ends, numbers = stretches
    periods = numbers.max() + 1
    # Amounts are events or whole microseconds, so their sums are exact.
    amounts, last_event = np.zeros(periods + 1, np.int64), np.full(periods, -1)
    touched = np.empty(periods, np.int32)
    ties, edge_periods, edge_amounts = [0][:0], [np.int32(0)][:0], [0][:0]
    for tie in range(len(offsets) - 1):
        count, passed = 0, False
        for event in range(offsets[tie], offsets[tie + 1]):
            # An event with no duration, such as a text, always passes.
            if duration[event] <= drop_up_to:
                continue
            passed, begin, length = True, time[event], 1
            if snapshot or by_duration:
                length = (
                    round(min(duration[event], _FOREVER) * MICROS) if duration[event] > 0 else 0
                )
            # Free of branches: the processor cannot foresee where the next event falls.
            stretch, size = 0, len(ends)
            while size > 1:
                stretch += size // 2 * (ends[stretch + size // 2 - 1] <= begin)
                size -= size // 2
            stretch += ends[stretch] <= begin
            while stretch < len(starts) and starts[stretch] < begin + length:
                first, last = max(starts[stretch] - begin, 0), min(ends[stretch] - begin, length)
                amount = last - first
                if snapshot:
                    amount = (-first // snapshot - -last // snapshot) * snapshot
                period = numbers[stretch]
                if amount > 0:
                    if amounts[period] == 0:
                        touched[count] = period
                        count += 1
                    amounts[period] += amount if by_duration else last_event[period] != event
                    last_event[period] = event
                stretch += 1
        if count > 1:
            sort_few(touched[:count])
        elif passed and count == 0:
            touched[0], count = periods, 1
        for place in range(count):
            ties.append(tie)
            edge_periods.append(touched[place])
            edge_amounts.append(amounts[touched[place]])
            amounts[touched[place]] = 0
    return np.array(ties), np.array(edge_periods), np.array(edge_amounts)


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
