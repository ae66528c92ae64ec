"""Validated events, as the other subjects receive them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.engine.serialisation import Addressed
from tiewise.events.columns import ACTIVITY, REJECTED
from tiewise.events.histories import Histories, People
from tiewise.events.ids import Ids
from tiewise.events.report import ReadReport
from tiewise.events.stages import described
from tiewise.events.timeline import Timeline
from tiewise.input.records import Rejects, RowCounts
from tiewise.input.settings import ReadSettings
from tiewise.input.values.ids import Spelling
from tiewise.input.values.times import parse_moment
from tiewise.kernels.arrays import Bools, Ints
from tiewise.settings import MICROS
lazy from tiewise.engine.blocks import Kept
lazy from tiewise.engine.core import Engine
lazy from tiewise.engine.rows import Rows
lazy from tiewise.engine.sharing import broadcast


@dataclass(frozen=True)
class Events:
    blocks: Kept
    """`Histories` by pair bucket; `Names` for text ids; `People`, the served, if `has_served`."""
    buckets: int
    report: ReadReport
    has_served: bool
    lost_served: bool = False
    """The records had sides, but who was served is not known of all these events."""

    @property
    def engine(self) -> Engine:
        return self.blocks.engine

    @property
    def settings(self) -> ReadSettings:
        return self.report.plan.settings

    @property
    def ids(self) -> Ids:
        return self.report.plan.ids

    @property
    def spelling(self) -> Spelling:
        """The rules by which the ids were read, which those of side tables must follow."""
        return self.report.plan.spelling

    @property
    def directed(self) -> bool:
        return self.report.plan.directed

    @property
    def channels(self) -> tuple[str, ...]:
        """The names, in lower case and sorted, if the input has two to eight channels."""
        return self.report.plan.channels

    @property
    def sole_channel(self) -> str | None:
        """The channel's name, in lower case, if the input has just one."""
        met = self.report.plan.channels_met(self.report.found)
        return next(iter(met)) if len(met) == 1 else None

    @property
    def resolution(self) -> float | None:
        """Seconds a snapshot, where events are contacts merged from snapshots."""
        resolution = self.settings.resolution
        return None if resolution is None else float(resolution)

    @property
    def timezone(self) -> str:
        return self.settings.timezone

    @property
    def origin(self) -> int:
        """When time 0 of the input was, in Unix microseconds."""
        written = self.settings.time_origin
        return parse_moment(written, "--time-origin", self.timezone) or 0

    @property
    def dated(self) -> bool:
        """False for seconds from 0 with no origin, where weekdays mean nothing."""
        return self.report.dated

    @property
    def start(self) -> int:
        """The observation's start in Unix microseconds: as set, or else the first event."""
        return self.report.start

    @property
    def end(self) -> int:
        return self.report.end

    @property
    def end_is_set(self) -> bool:
        """Whether `end` is the user's --end, and not the last event."""
        return self.report.plan.window.end is not None

    @property
    def first_event(self) -> int:
        """The time of the first event, which may be later than `start`."""
        return self.report.timeline.first

    @property
    def last_snapshot(self) -> int:
        """The time of the last row: a contact is one event, but its snapshots go on."""
        return self.report.timeline.last_snapshot

    @property
    def event_count(self) -> int:
        return self.report.timeline.events

    @property
    def tie_count(self) -> int:
        return self.report.found.counts["ties"]

    @property
    def accounting(self) -> dict[str, int]:
        """Where the rows went. `rows_read` and `extra_recipients` add up to all the others."""
        return self.report.accounting

    @property
    def summary(self) -> list[str]:
        return self.report.summary

    @property
    def facts(self) -> dict[str, Any]:
        return self.report.facts

    def activity(self) -> pa.Table:
        width, starts, counts = self.report.timeline.activity()
        seconds = np.full(len(starts), width // MICROS)
        return ACTIVITY.of({"time": starts // MICROS, "seconds": seconds, "events": counts})

    def rejected(self) -> Rows:
        def tabulate(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
            if tables := [pa.table(list(block), REJECTED.schema()) for _, block in blocks]:
                yield 0, pa.concat_tables(tables).combine_chunks()

        return Rows(self.blocks.only(Rejects).map(tabulate), REJECTED.schema())

    def without(self, keys: Ints, reason: str) -> Events:
        """Make new blocks, as if the rows of these people had been skipped for `reason`."""
        plan, grain = self.report.plan, self.report.timeline.grain

        removed = broadcast(self.engine, keys)

        def stay(people: Ints) -> Bools:
            return ~np.asarray(pc.is_in(pa.array(people), pa.array(removed(), pa.int64())))

        def remove(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
            for bucket, block in blocks:
                if isinstance(block, Histories):
                    ties = np.flatnonzero(stay(np.r_[block.a, block.b]).reshape(2, -1).all(axis=0))
                    yield bucket, block.take(ties)
                elif isinstance(block, People):
                    yield bucket, People(block.keys[stay(block.keys)])
                else:
                    yield bucket, block

        blocks = self.blocks.map(lambda own: described(grain, remove(own))).keep()
        timelines, found = blocks.driver_results(Timeline), RowCounts.total([self.report.found])
        found.counts["ties"] = RowCounts.total(blocks.driver_results(RowCounts)).counts["ties"]
        found.counts[reason] += self.event_count - sum(line.events for line in timelines)
        return replace(self, blocks=blocks, report=ReadReport.of(plan, found, timelines).checked())
