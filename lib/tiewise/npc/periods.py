"""The periods to compare: listed, cut from the calendar or by a span, or found as breaks."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice, pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from tiewise.clock import local_datetime
from tiewise.errors import InputError
from tiewise.kernels.arrays import Bools, Floats, Ints
from tiewise.npc.breaks import find_breaks
from tiewise.npc.settings import MAX_PERIODS
from tiewise.npc.weights import MINUTE
from tiewise.settings import MICROS, Span

LEAST_COVERAGE = 0.9

_LABEL_FORMATS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Observation(NamedTuple):
    """Unix microseconds. `end` is not included."""

    start: int
    end: int
    timezone: str
    dated: bool
    covered: tuple[int, int] | None = None
    """Where the events begin and end, if that may be well inside the observation."""

    def label(self, moment: int, pattern: str = "%Y-%m-%d %H:%M") -> str:
        local = local_datetime(moment, self.timezone)
        if self.dated:
            return local.strftime(pattern)
        day = f"day {(local.date() - _EPOCH.date()).days}"
        return f"{day} {local:%H:%M}" if "%H" in pattern else day


class Periods(NamedTuple):
    """Stretches of time in order, without overlap. Times are Unix microseconds."""

    starts: Ints
    ends: Ints
    numbers: Ints
    """The period of each stretch. Only a merged period has several."""
    labels: list[str]
    """One for each period."""
    dropped: tuple[str, ...] = ()
    """The labels of periods that the data covers too little of."""

    def listing(self) -> dict[str, Any]:
        """The columns of `periods` that the events have no part in."""
        stretches = pd.DataFrame({"start": self.starts, "end": self.ends})
        stretches["seconds"] = self.ends - self.starts
        spans = stretches.groupby(self.numbers).agg(
            {"start": "min", "end": "max", "seconds": "sum"}
        )
        return {
            "period": spans.index,
            "label": self.labels,
            **{name: spans[name] / MICROS for name in stretches.columns},
        }


def listed_periods(
    starts: Ints,
    ends: Ints,
    labels: Sequence[str | None],
    observation: Observation,
    merge: bool = False,
) -> Periods:
    """With `merge`, rows that have the same label form one period."""
    if len(backwards := np.flatnonzero(ends <= starts)):
        raise InputError(
            f"--periods: the period in row {backwards[0] + 1} does not end after it starts. "
            "The columns are start, end and, if you like, a label."
        )
    order = np.argsort(starts, kind="stable")
    for earlier, later in pairwise(order):
        if starts[later] < ends[earlier]:
            raise InputError(
                f"--periods: the periods in rows {earlier + 1} and {later + 1} overlap. "
                "One may start at the instant that another ends, but no sooner."
            )
    if merge and not any(labels):
        raise InputError("--merge-periods joins rows by their label, and --periods has no labels.")
    names = [(merge and labels[row]) or row for row in order]
    numbers, _ = pd.factorize(np.array(names, object))
    firsts = order[np.unique(numbers, return_index=True)[1]]
    _check_limit(len(firsts))
    if len(firsts) < 2:
        merged = " once merged" * merge
        raise InputError(
            f"--periods lists {_some(len(firsts))}{merged}, and persistence compares two."
        )
    named = [labels[row] or observation.label(int(starts[row])) for row in firsts]
    return Periods(starts[order], ends[order], numbers, named)


def calendar_periods(unit: str, observation: Observation) -> Periods:
    """Days, weeks from Monday, or months, on the local clock."""
    bounds = np.array(list(islice(_calendar_bounds(unit, observation), MAX_PERIODS + 2)))
    _check_limit(len(bounds) - 1)
    labels = [observation.label(start, _LABEL_FORMATS[unit]) for start in bounds[:-1].tolist()]
    # Nights are quiet, so a day is whole even if its events span only office hours.
    whole = _covered(bounds, observation) | (unit == "day")
    return _whole_periods(unit, bounds, labels, whole)


def span_periods(span: Span, observation: Observation) -> Periods:
    if span.micros == 0:
        raise InputError("--periods: a span must be longer than 0s.")
    count = -((observation.start - observation.end) // span.micros)
    _check_limit(count)
    bounds = observation.start + np.arange(count + 1) * span.micros
    labels = [observation.label(start) for start in bounds[:-1].tolist()]
    return _whole_periods(str(span), bounds, labels, _covered(bounds, observation))


def break_periods(activity: Floats, origin: int, observation: Observation) -> Periods:
    """`activity` is by minute from `origin`."""
    breaks = find_breaks(activity)
    if len(breaks) < 2:
        found = "only one break" if breaks else "no breaks"
        raise InputError(
            f"--periods auto found {found} in the activity timeline, and persistence compares "
            "two. Give --periods a file of start,end, or day, week, month or a span such as 2h."
        )
    starts, ends = origin + np.array(breaks).T * MINUTE
    return listed_periods(starts, ends, [None] * len(starts), observation)


def _calendar_bounds(unit: str, observation: Observation) -> Iterator[int]:
    day = local_datetime(observation.start, observation.timezone).date()
    day -= timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[unit])
    while (midnight := _midnight(day, observation.timezone)) < observation.end:
        yield midnight
        if unit == "month":
            day = (day + timedelta(31)).replace(day=1)
        else:
            day += timedelta(7 if unit == "week" else 1)
    yield midnight


def _midnight(day: date, timezone: str) -> int:
    return (datetime.combine(day, time(), ZoneInfo(timezone)) - _EPOCH) // timedelta.resolution


def _covered(bounds: Ints, observation: Observation) -> Bools:
    observed = np.diff(bounds.clip(*(observation.covered or (observation.start, observation.end))))
    return observed / np.diff(bounds) >= LEAST_COVERAGE


def _whole_periods(rule: str, bounds: Ints, labels: list[str], whole: Bools) -> Periods:
    if whole.sum() < 2:
        raise InputError(
            f"--periods {rule} gives {_some(int(whole.sum()))} that the data covers for nine "
            "tenths or more, and persistence compares two. Give --periods a shorter span."
        )
    names = np.array(labels)
    dropped = tuple(names[~whole].tolist())
    numbers = np.arange(whole.sum())
    return Periods(bounds[:-1][whole], bounds[1:][whole], numbers, names[whole].tolist(), dropped)


def _check_limit(count: int) -> None:
    if count > MAX_PERIODS:
        raise InputError(
            f"--periods gives more periods than the limit of {MAX_PERIODS:,}. Choose longer "
            "ones, or narrow the observation with --start and --end."
        )


def _some(count: int) -> str:
    return "only one period" if count else "no period"
