"""The periods that `--periods` names, read or found in the events."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import Histories
from tiewise.events.side_tables import read_periods
from tiewise.kernels.arrays import Floats, Ints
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


class _Busy(NamedTuple):
    microseconds: Ints


def choose_periods(events: Events, source: Any, merge: bool) -> Periods:
    """`source` is a rule, or a side table."""
    rule = period_rule(source)
    if rule is None:
        table = read_periods(events, source, "--periods")
        starts, ends = table["start"].to_numpy(), table["end"].to_numpy()
        observation = Observation(events.start, events.end, events.timezone, events.dated)
        return listed_periods(starts, ends, table["label"].to_pylist(), observation, merge)
    # The last contact's snapshots are inside the observation.
    after = events.last_snapshot + max(round((events.resolution or 0) * MICROS), 1)
    end = events.end if events.end_is_set else after
    covered = events.first_event, min(after, end)
    observation = Observation(events.start, end, events.timezone, events.dated, covered)
    if isinstance(rule, Span):
        return span_periods(rule, observation)
    if rule == "auto":
        origin = observation.start // MINUTE * MINUTE
        return break_periods(_activity(events, origin, observation.end), origin, observation)
    return calendar_periods(rule, observation)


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
