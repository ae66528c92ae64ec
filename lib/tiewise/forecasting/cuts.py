"""The three moments at which ties are described, a horizon apart.

A forecast made at one cut learns from the cut before it. So the backtest learns at the first and
forecasts at the second, and the forecast itself learns at the second and is made at the third.
"""

import math
from typing import NamedTuple, Self

from tiewise.errors import InputError
from tiewise.settings import MICROS, Span

CUTS = 3
BACKTEST_CUT, FORECAST_CUT = 1, 2
SHORTEST_OBSERVATION = 2.5
"""In horizons: two follow the first cut, and half of one must precede it."""


class Cuts(NamedTuple):
    """Times are in microseconds. The past of a cut is the events strictly before it."""

    first_event: int
    last_cut: int
    horizon: int

    @classmethod
    def within(cls, first_event: int, end: int, end_is_set: bool, horizon: Span) -> Self:
        observed = (end - first_event) / MICROS
        if observed < SHORTEST_OBSERVATION * horizon:
            longest = observed / SHORTEST_OBSERVATION
            advice = (
                f"The longest horizon that it allows is {_rounded_down(longest)}."
                if longest >= 1
                else "That is too short for any horizon."
            )
            raise InputError(
                f"--horizon {horizon} needs {SHORTEST_OBSERVATION} times as long an observation, "
                f"to learn from and to test on, and this one lasts {_rounded_down(observed)} "
                f"from its first event. {advice}"
            )
        # --end lies outside the observation, and the last event inside it.
        return cls(first_event, end if end_is_set else end + 1, horizon.micros)

    def time(self, cut: int) -> int:
        return self.last_cut - (FORECAST_CUT - cut) * self.horizon


def _rounded_down(seconds: float) -> Span:
    """In whole units, of which there are at least two."""
    unit = next((unit for unit in (86_400, 3600, 60) if seconds >= 2 * unit), 1)
    return Span(math.floor(seconds / unit) * unit)
