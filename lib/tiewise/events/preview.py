"""How the input would be read, shown from its first rows."""

from collections.abc import Iterable

import numpy as np

from tiewise.clock import local_datetime
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, serialise
from tiewise.events.histories import Histories, Names
from tiewise.events.local_source import LocalSource
from tiewise.events.outcome import Outcome, add_up
from tiewise.events.parsing import Findings
from tiewise.events.parts import Part
from tiewise.events.plan import Plan
from tiewise.events.raw import Raw, Sample
from tiewise.events.reading import Input
from tiewise.events.timeline import Timeline
from tiewise.kernels.arrays import row_of_item

PREVIEW_ROWS = 1_000_000


_MOST_PARTS_SHOWN = 5
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_UNITS |= {"min": "minutes", "h": "hours", "d": "days", "spreadsheet": "a spreadsheet's days"}


class Preview:
    """The first rows, put through the same steps as in a run but in this process."""

    def __init__(self, opened: Input) -> None:
        self.plan = opened.plan
        raws, self.whole = _first_rows(opened)
        while True:
            self._blocks = _run(self.plan, raws)
            self.findings = add_up(self.blocks(Findings))
            if (corrected := self.plan.corrected(self.findings, self.whole)) is self.plan:
                break
            self.plan = corrected

    def blocks[B](self, kind: type[B]) -> list[B]:
        return [block for _, block in self._blocks if isinstance(block, kind)]

    def outcome(self) -> Outcome:
        """Raises what a run on these rows alone would."""
        return Outcome.of(self.plan, self.findings, self.blocks(Timeline)).checked()

    def summary(self) -> list[str]:
        lines = self.outcome().summary if self.whole else self._partial_summary()
        rejected = (
            f"  {f}{f', line {n}' if n else ''}: {why}" for f, n, why in self.findings.examples
        )
        return [
            *lines,
            *(["Rows that would be rejected:", *rejected] if self.findings.examples else []),
        ]

    def first_events(self, count: int) -> list[str]:
        """The earliest events, as lines of a table."""
        if not count or not (found := self.blocks(Histories)):
            return []
        ties, zone = found[0], self.plan.settings.timezone
        dated = Outcome(self.plan, self.findings, self.blocks(Timeline)[0]).dated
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
        rows, timelines = self.findings.counts["rows_read"], self.blocks(Timeline)
        lines = [f"Of about {self.plan.rows:,} rows, only the first {rows:,} were read here."]
        if not timelines:
            return [*lines, "None of those is an event that the settings keep."]
        lines += Outcome(self.plan, self.findings, timelines[0]).summary
        order = self.findings.order
        if order.either and not (order.day_first or order.month_first):
            lines.append("Day and month cannot be told apart so far. Give --time-format.")
        return lines


def describe_layouts(opened: Input) -> list[str]:
    plan, lines = opened.plan, []
    for part, sample in list(zip(plan.parts, opened.source.samples, strict=True))[
        :_MOST_PARTS_SHOWN
    ]:
        lines.append(_heading(part, sample))
        width = max(map(len, part.layout.roles.values()))
        for role, name in part.layout.roles.items():
            lines.append(f"  {role:<10}{name:<{width}}  {_meaning(role, part, plan)}".rstrip())
    if (more := len(plan.parts) - _MOST_PARTS_SHOWN) > 0:
        lines.append(f"And {more:,} more layouts.")
    if plan.has_sides:
        lines.append("The two sides of a call become one event; the served people are subscribers.")
    if resolution := plan.settings.resolution:
        lines.append(f"Consecutive snapshots of {resolution} become one contact.")
    return [*lines, *([] if plan.directed else ["Events are undirected."])]


def _heading(part: Part, sample: Sample) -> str:
    layout, others = part.layout, len(sample.files) - 1
    facts = [layout.kind]
    if layout.dialect and layout.kind == "delimited text":
        mark = layout.dialect.separator
        facts.append(f"separated by {_SEPARATORS.get(mark, repr(mark))}")
        facts.append(f"rows from line {layout.skip + 1}" if layout.skip else "no header")
    return f"{part.where}{f' and {others:,} more' if others > 0 else ''}: {', '.join(facts)}"


def _meaning(role: str, part: Part, plan: Plan) -> str:
    if role in ("source", "target", "served", "other"):
        return "ids as text" if plan.ids.is_text else "integer ids"
    if role == "duration":
        return _UNITS[part.duration.unit] + (
            ", decimal comma" if part.duration.decimal == "," else ""
        )
    if role != "time":
        return ""
    if part.time.unit == "spreadsheet":
        return f"{_UNITS[part.time.unit]} in {part.time.zone}"
    if part.time.unit:
        return f"{_UNITS[part.time.unit]} from {plan.settings.time_origin or '0, as Unix time'}"
    return f"{part.time.pattern or 'dates'}, in {part.time.zone} unless they have an offset"


def _first_rows(opened: Input) -> tuple[list[tuple[int, Raw]], bool]:
    source = opened.source
    if not isinstance(source, LocalSource):
        raws = [(part, raw) for part, sample in enumerate(source.samples) for raw in sample.raws]
        return raws, all(sample.is_whole for sample in source.samples)
    raws, rows = [], 0
    for part, raw in source.raws(opened.plan.wanted):
        if rows >= PREVIEW_ROWS:
            return raws, False
        raws.append((part, raw))
        rows += raw.size
    return raws, True


def _run(plan: Plan, raws: Iterable[tuple[int, Raw]]) -> list[Addressed]:
    blocks = list(plan.packer(1)(raws))
    for stage in plan.stages(1):
        notes = [note for note in blocks if note[0] == DRIVER]
        inbox = Inbox((p.kind, p.payload) for p in serialise(blocks, None) if p.bucket != DRIVER)
        blocks = [*notes, *stage(0, inbox)]
    return blocks
