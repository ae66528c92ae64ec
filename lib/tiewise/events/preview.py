"""Put the input's first rows through the steps of a run, without Spark."""

import numpy as np

from tiewise.clock import local_datetime
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, serialise
from tiewise.events.histories import Histories, Names
from tiewise.events.plan import Plan
from tiewise.events.reading import Input
from tiewise.events.report import ReadReport
from tiewise.events.spellings import check_names, may_be_spelt_twice
from tiewise.events.stages import described
from tiewise.events.timeline import Timeline
from tiewise.input.records import RowCounts
from tiewise.input.sources import hiding_ids
from tiewise.input.transports import Batches
from tiewise.kernels.arrays import row_of_item

PREVIEW_ROWS = 1_000_000


class Preview:
    """The first rows, put through the same steps as in a run but in this process."""

    def __init__(self, opened: Input) -> None:
        self.plan = opened.plan
        batches, self.whole = opened.source.first_rows(PREVIEW_ROWS)
        with hiding_ids(self.plan.settings, self.plan.paths):
            while True:
                self._blocks = _run(self.plan, batches)
                self.found = RowCounts.total(self.blocks(RowCounts))
                if (corrected := self.plan.corrected(self.found, self.whole)) is self.plan:
                    break
                self.plan = corrected
            if may_be_spelt_twice(self.plan, self.found):
                check_names(self.blocks(Names), self.plan.where)

    def blocks[B](self, kind: type[B]) -> list[B]:
        return [block for _, block in self._blocks if isinstance(block, kind)]

    def report(self) -> ReadReport:
        """Report on these rows, or raise what a run on them alone would."""
        with hiding_ids(self.plan.settings, self.plan.paths):
            return ReadReport.of(self.plan, self.found, self.blocks(Timeline)).checked()

    def summary(self) -> list[str]:
        lines = self.report().summary if self.whole else self._partial_summary()
        rejected = (
            self.plan.for_logs(f"  {f}{f', line {n}' if n else ''}: {why}")
            for f, n, why in self.found.examples
        )
        return [
            *lines,
            *(["Rows that would be rejected:", *rejected] if self.found.examples else []),
        ]

    def first_events(self, count: int) -> list[str]:
        """Return the earliest events, as lines of a table."""
        if not count or not (found := self.blocks(Histories)):
            return []
        ties, zone = found[0], self.plan.settings.timezone
        dated = ReadReport(self.plan, self.found, self.blocks(Timeline)[0]).dated
        names: dict[int, str] = {}
        chosen = np.flatnonzero(ties.time <= np.sort(ties.time)[:count][-1])
        a, b = (end[row_of_item(ties.offsets)[chosen]] for end in (ties.a, ties.b))
        for block in self.blocks(Names):
            used = np.flatnonzero(np.isin(block.keys, np.r_[a, b]))
            names |= dict(
                zip(block.keys[used].tolist(), block.text.take(used).to_pylist(), strict=True)
            )
        events = []
        for event, pair in zip(
            chosen.tolist(), zip(a.tolist(), b.tolist(), strict=True), strict=True
        ):
            ends = [repr(names.get(key, key)) for key in pair[:: 1 if ties.forward[event] else -1]]
            source, target = ends if self.plan.directed else sorted(ends)
            duration = "" if np.isnan(ties.duration[event]) else f"{ties.duration[event]:.10g}"
            events.append((int(ties.time[event]), source, target, duration))
        rows = [("source", "target", "time", "duration")]
        for time, source, target, duration in sorted(events)[:count]:
            shown = local_datetime(time, zone).isoformat(" ") if dated else f"{time / 1e6:.15g}"
            rows.append((source, target, shown, duration))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return [
            "  " + "  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows
        ]

    def _partial_summary(self) -> list[str]:
        rows, timelines = self.found.counts["rows_read"], self.blocks(Timeline)
        lines = [f"Of about {self.plan.rows:,} rows, only the first {rows:,} were read here."]
        if not timelines:
            return [*lines, "None of those is an event that the settings keep."]
        lines += ReadReport(self.plan, self.found, timelines[0]).summary
        if self.found.order.is_unclear:
            lines.append("Day and month cannot be told apart so far. Give --time-format.")
        return lines


def _run(plan: Plan, batches: Batches) -> list[Addressed]:
    blocks = list(plan.packer(1)(batches))
    for stage in plan.stages(1):
        for_driver = [block for block in blocks if block[0] == DRIVER]
        inbox = Inbox((p.kind, p.payload) for p in serialise(blocks, None) if p.bucket != DRIVER)
        blocks = [*for_driver, *stage(0, inbox)]
    return list(described(plan.grain, blocks))
