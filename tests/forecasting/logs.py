"""Generated logs as pandas tables, and what happened in them, worked out without tiewise."""

import numpy as np
import pandas as pd

from tiewise.events.histories import Histories
from tiewise.synthetic.calls import FIRST_MONDAY
from tiewise.synthetic.settings import CitySettings
from tiewise.synthetic.tables import as_city, events_of

DAY = 86_400
PAIR = ["node_a", "node_b"]


def day(number):
    """In Unix seconds, counted from the generated city's first."""
    return FIRST_MONDAY + round(number * DAY)


def city(people, **settings):
    calls = events_of(as_city(CitySettings(people=people, **settings)), 0, people).to_pandas()
    return calls.set_axis(["source", "target", "time", "duration"], axis=1)


def thinned(events, kept, seed=0):
    """Each event stays with its chance in `kept`."""
    return events[np.random.default_rng(seed).random(len(events)) < kept]


def falling(events, to):
    """Overall activity falls in a straight line, `to` this share of what it would be."""
    time = events["time"]
    return thinned(events, np.interp(time, [time.min(), time.max()], [1, to]))


def with_pairs(events):
    is_ordered = events["source"] < events["target"]
    return events.assign(
        node_a=events["source"].where(is_ordered, events["target"]),
        node_b=events["target"].where(is_ordered, events["source"]),
    )


def outcomes(events, cut, horizon):
    """The plain predictors of the ties known at `cut`, and whether each was then `active`."""
    events = with_pairs(events).assign(date=events["time"] // DAY)
    known = events[events["time"] < cut].groupby(PAIR)
    ties = known.agg(last=("time", "max"), contacts=("time", "size"), days=("date", "nunique"))
    later = events[events["time"].between(cut, cut + horizon, "left")]
    return ties.assign(active=ties.index.isin(pd.MultiIndex.from_frame(later[PAIR])))


def calibration_error(chance, active):
    misses = pd.Series(np.asarray(chance) - np.asarray(active))
    return misses.groupby(np.minimum(np.asarray(chance) * 10 // 1, 9)).sum().abs().sum() / len(
        misses
    )


def histories(*times):
    """One tie for each list of times."""
    ties, time = np.arange(len(times)), np.concatenate(times).astype(np.int64)
    offsets = np.cumsum([0, *map(len, times)])
    return Histories(ties, ties + 1, offsets, time, np.ones(len(time)), time % 2 == 0)
