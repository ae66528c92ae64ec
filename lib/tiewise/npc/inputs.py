"""What `--periods` and `--attributes` name, read and checked against the events."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import Histories
from tiewise.events.side_tables import read_attributes, read_periods, require_match
from tiewise.kernels.arrays import Bools, Floats, Ints
from tiewise.npc.periods import (
    Observation,
    Periods,
    break_periods,
    calendar_periods,
    listed_periods,
    span_periods,
)
from tiewise.npc.settings import period_rule
from tiewise.npc.weights import MINUTE, add_activity
from tiewise.settings import MICROS, Span

MAX_AUTO_DAYS = 1000


class Attributes(NamedTuple):
    keys: Ints
    """Each person once."""
    categories: pd.DataFrame
    """A row for each key, and text or null in each column."""


class _Busy(NamedTuple):
    microseconds: Ints


class _Matches(NamedTuple):
    found: Bools
    people: int


def choose_periods(events: Events, source: Any) -> Periods:
    """`source` is a rule, or a side table."""
    rule = period_rule(source)
    if rule is None:
        table = read_periods(events, source, "--periods")
        starts, ends = table["start"].to_numpy(), table["end"].to_numpy()
        observation = Observation(events.start, events.end, events.timezone, events.dated)
        return listed_periods(starts, ends, table["label"].to_pylist(), observation)
    # The last contact's snapshots are inside the observation.
    after = events.last_snapshot + max(round((events.resolution or 0) * MICROS), 1)
    end = after if events.outcome.plan.window.end is None else events.end
    covered = events.outcome.timeline.first, min(after, end)
    observation = Observation(events.start, end, events.timezone, events.dated, covered)
    if isinstance(rule, Span):
        return span_periods(rule, observation)
    if rule == "auto":
        origin = observation.start // MINUTE * MINUTE
        return break_periods(_activity(events, origin, observation.end), origin, observation)
    return calendar_periods(rule, observation)


def load_attributes(events: Events, source: Any) -> Attributes:
    encoding = events.outcome.plan.settings.encoding
    table = read_attributes(events.engine, source, events.ids.type, "--attributes", encoding)
    keys = events.ids.keys(table.column(0).combine_chunks())

    def match(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
        found, most = np.zeros(len(keys), bool), 0
        for _, histories in blocks:
            people = pd.unique(np.concatenate([histories.a, histories.b]))
            found |= pd.Index(keys).isin(people)
            most = max(most, len(people))
        yield DRIVER, _Matches(found, most)

    matches = events.blocks.only(Histories).map(match).collect(_Matches)
    matched = int(np.any([match.found for match in matches], axis=0).sum())
    require_match("--attributes", matched, len(keys), max(match.people for match in matches))
    return Attributes(keys, table.remove_column(0).to_pandas())


def _activity(events: Events, origin: int, end: int) -> Floats:
    """Contacts under way, or events, in each minute from `origin`."""
    minutes, snapshots = (end - origin) // MINUTE + 1, events.resolution is not None
    if minutes > MAX_AUTO_DAYS * 24 * 60:
        raise InputError(
            f"--periods auto looks for breaks in up to {MAX_AUTO_DAYS:,} days. Narrow the "
            "observation with --start and --end, or give --periods week or month."
        )

    def add_up(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
        busy = np.zeros(minutes, np.int64)
        for _, histories in blocks:
            add_activity(histories.time, histories.duration, snapshots, origin, busy)
        yield DRIVER, _Busy(busy)

    parts = events.blocks.only(Histories).map(add_up).collect(_Busy)
    return np.asarray(sum(part.microseconds for part in parts) / MINUTE)
