"""The level of a forecast: how many ties will be active, as opposed to which.

A model carries the rise or fall of the period that it learned from into the next, so it is only
trusted to rank. The level comes from the last horizon's outcome and from overall activity.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq

from tiewise.clock import DAY
from tiewise.kernels.arrays import Floats, Ints

_FEWEST_SEASONS, _USUAL_SEASONS = 5, 6
_STEADY = 3
"""A trend is extended only if it is more than this many standard errors from none."""
_MOST_TREND, _MOST_GROWTH = 2, 5
"""Limits, up and down, so that one outage or one busy week cannot set the level alone."""


class Seasons(NamedTuple):
    """The last weeks before a cut or, in an observation too short for that, the last days."""

    cut: int
    horizon: int
    length: int
    number: int

    @classmethod
    def before(cls, cut: int, first_event: int, horizon: int) -> Self:
        past = cut - first_event
        length = next((n for n in (7 * DAY, DAY) if past >= 2 * n), horizon // 4)
        number = min(past // length, max(_USUAL_SEASONS, 3 * horizon // (2 * length)))
        return cls(cut, horizon, length, number)

    @property
    def edges(self) -> Ints:
        """The times at which `growth` must know the activity so far."""
        partial_end = self.cut - self.length + self.horizon % self.length
        return np.unique([*self._bounds, self.cut - self.horizon, partial_end])

    @property
    def _bounds(self) -> Ints:
        return self.cut - self.length * np.arange(self.number, -1, -1)

    def growth(self, activity: Ints) -> float:
        """The next horizon's activity over the last one's, if the last season repeats on trend."""
        so_far = dict(zip(self.edges.tolist(), activity.tolist(), strict=True))
        totals = np.diff([so_far[bound] for bound in self._bounds.tolist()])
        whole, rest = divmod(self.horizon, self.length)
        opens = self.cut - self.length
        repeats = np.array([*[totals[-1]] * whole, so_far[opens + rest] - so_far[opens]])
        trend = 1 + _steady_slope(totals) / max(totals[-1], 1) * np.arange(1, whole + 2)
        expected = repeats @ np.clip(trend, 1 / _MOST_TREND, _MOST_TREND)
        last = so_far[self.cut] - so_far[self.cut - self.horizon]
        return float(np.clip((expected + 1) / (last + 1), 1 / _MOST_GROWTH, _MOST_GROWTH))


def _steady_slope(totals: Ints) -> float:
    """The least-squares slope, shrunk to nothing as its standard error grows."""
    if len(totals) < _FEWEST_SEASONS:
        return 0.0
    x = np.arange(len(totals)) - (len(totals) - 1) / 2
    slope = float(x @ totals / (x @ x))
    residuals = totals - totals.mean() - slope * x
    variance = float(residuals @ residuals / (len(totals) - 2) / (x @ x))
    steady = slope * max(0.0, 1 - _STEADY**2 * variance / slope**2) if slope else 0.0
    # A fall that has levelled off must not go on, so the last seasons have to bear half of it out.
    lately = float(totals[-1] - totals[-3])
    return float(np.clip(steady, min(lately, 0), max(lately, 0)))


class Level(NamedTuple):
    """What is known at a cut about how many ties will be active."""

    known_before: int
    active_before: int
    """Of the ties known one horizon earlier, how many have been active since."""
    known: int
    growth: float

    def hazard_scale(self, scores: Floats) -> float:
        """The factor on each tie's hazard that brings these log odds to this level.

        If new ties only replace dead ones, as many ties stay active as last time. If none dies,
        about the same share does. The level takes the geometric mean of the two.
        """
        share = (self.active_before + 0.5) / (self.known_before + 1)
        share *= math.sqrt(self.known_before / self.known)
        log_scale = brentq(lambda x: probability(scores, math.exp(x)).mean() - share, -60, 60)
        return math.exp(log_scale) * self.growth


def probability(scores: Floats, hazard_scale: float) -> Floats:
    """The chance of an event, if events come `hazard_scale` times as often as the log odds say."""
    hazard = np.log1p(np.exp(np.clip(scores, -30, 30)))
    chance: Floats = -np.expm1(-hazard_scale * hazard)
    return chance
