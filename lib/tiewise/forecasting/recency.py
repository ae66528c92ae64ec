"""How active each tie has lately been, as seen from a cut.

Activity is counted in slots of a thirtieth of the horizon, so that one long exchange of messages
counts once. For a horizon of 30 days, a slot is a day.
"""

from typing import NamedTuple

import numpy as np

from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Floats, Ints
from tiewise.kernels.jit import kernel

SLOTS_PER_HORIZON = 30
LONG_HALF_LIFE = 4
"""In horizons. The medium half-life is a quarter of it, and the short one a sixteenth."""


class Recency(NamedTuple):
    slots: Floats
    """How many slots before the cut hold an event."""
    short: Floats
    medium: Floats
    long: Floats
    """The same, with each slot's weight halving over that half-life."""
    idle: Floats
    """Horizons since the last event, or infinity for a tie that has had none."""


def recency(ties: Histories, cut: int, horizon: int) -> Recency:
    return Recency(*_recency(ties.offsets, ties.time, cut, horizon))


def slots_before(ties: Histories, edges: Ints, horizon: int) -> Ints:
    """How many active slots begin before each of the rising `edges`, of which the last is a cut."""
    return np.cumsum(_slots_between(ties.offsets, ties.time, edges, horizon))


@kernel
def _slot(time: int, cut: int, horizon: int) -> int:
    return (cut - 1 - time) * SLOTS_PER_HORIZON // horizon


@kernel
def _recency(offsets: Ints, time: Ints, cut: int, horizon: int) -> Floats:
    found = np.empty((5, len(offsets) - 1))
    for tie in range(len(offsets) - 1):
        slots = short = medium = long = 0.0
        idle, previous = np.inf, -1
        for event in range(offsets[tie], offsets[tie + 1]):
            if time[event] >= cut:
                break
            idle, slot = (cut - time[event]) / horizon, _slot(time[event], cut, horizon)
            if slot != previous:
                weight = np.exp2(-idle / LONG_HALF_LIFE)
                slots, previous = slots + 1, slot
                short, medium, long = short + weight**16, medium + weight**4, long + weight
        found[0, tie], found[1, tie], found[2, tie] = slots, short, medium
        found[3, tie], found[4, tie] = long, idle
    return found


@kernel
def _slots_between(offsets: Ints, time: Ints, edges: Ints, horizon: int) -> Ints:
    counts, cut = np.zeros(len(edges), np.int64), edges[-1]
    for tie in range(len(offsets) - 1):
        edge, previous = 0, -1
        for event in range(offsets[tie], offsets[tie + 1]):
            if time[event] >= cut:
                break
            while time[event] >= edges[edge]:
                edge += 1
            slot = _slot(time[event], cut, horizon)
            counts[edge] += slot != previous
            previous = slot
    return counts
