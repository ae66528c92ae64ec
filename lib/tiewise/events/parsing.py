"""From raw rows to events. Every row becomes an event, or is counted under one reason why not."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.errors import InputError
from tiewise.events import times, values
from tiewise.events.histories import NO_CHANNEL
from tiewise.events.parts import Part, people_columns
from tiewise.events.raw import Raw
from tiewise.events.roles import plain, usual_role
from tiewise.events.times import DateOrder
from tiewise.events.values import flags
from tiewise.kernels.arrays import Array, Bools, Floats, Ints

_EXAMPLES = 3
_LONGEST_SHOWN = 40


class Rules(NamedTuple):
    """What holds for all parts."""

    text_ids: bool
    start: int
    end: int
    channels: tuple[str, ...]
    deduplicate: bool
    known_channels: tuple[str, ...]


class Parsed(NamedTuple):
    source: pa.Array
    target: pa.Array
    time: Ints
    duration: Floats
    side: Array | None
    call_id: pa.Array | None
    channel: Array | None
    extras: dict[str, pa.Array]
    """The other columns that tell two rows apart."""


class Rejects(NamedTuple):
    file: pa.Array
    line: pa.Array
    reason: pa.Array
    row: pa.Array


@dataclass
class Findings:
    """What reading has met so far. Findings from any number of tasks add up."""

    counts: Counter[str] = field(default_factory=Counter)
    order: DateOrder = field(default_factory=DateOrder)
    examples: list[tuple[str, int, str]] = field(default_factory=list)
    """The first rejected rows: file, line (0 if unknown) and what is wrong."""
    channels: set[str] = field(default_factory=set)

    def add(self, other: Findings) -> None:
        self.counts.update(other.counts)
        self.order = self.order.plus(other.order)
        self.examples = sorted({*self.examples, *other.examples})[:_EXAMPLES]
        self.channels = set(sorted(self.channels | other.channels)[:20])


class Batch:
    """One raw batch being parsed. Each step takes some rows out, for one reason."""

    def __init__(self, raw: Raw, part: Part, rules: Rules) -> None:
        self.findings = Findings(Counter(rows_read=raw.size, comment_lines=raw.comments))
        self.rejects: list[Rejects] = []
        self._raw, self._part, self._rules = raw, part, rules
        self._roles = part.layout.roles
        self._kept = np.ones(raw.size, np.bool_)

    def parse(self) -> Parsed | None:
        raw, rules, roles = self._raw, self._rules, self._roles
        if raw.fault or not raw.size:
            self._reject(self._kept, raw.fault or "")
            return None
        time, self.findings.order = times.parse_times(self._column("time"), self._part.time)
        if (untimed := time == times.UNREADABLE).any() and self._part.layout.dialect:
            self._skip_headers(untimed)
        channel = self._channels()
        first, second = (self._ids(name) for name in people_columns(self._part.layout))
        self._reject(untimed, "its time cannot be read", "time")
        if (rules.start, rules.end) != (times.EARLIEST, times.LATEST):
            self._skip((time < rules.start) | (time >= rules.end), "outside_observation")
        duration, side = self._durations(), self._sides()
        self._skip(flags(pc.equal(first, second)), "self_calls")
        if side is not None and "served" in roles:
            received = pa.array(side == values.INCOMING)
            first, second = pc.if_else(received, second, first), pc.if_else(received, first, second)

        extras = {plain(n): raw.columns[n] for n in self._part.ignored if rules.deduplicate}
        if "channel" in roles:
            extras["channel"] = self._column("channel")
        call_id = self._column("call_id") if "call_id" in roles else None
        parsed = Parsed(first, second, time, duration, side, call_id, channel, extras)
        return parsed if self._kept.all() else _taken(parsed, np.flatnonzero(self._kept))

    def _column(self, role: str) -> pa.Array:
        return self._raw.columns[self._roles[role]]

    def _ids(self, name: str) -> pa.Array:
        ids, unreadable = values.parse_ids(self._raw.columns[name], self._rules.text_ids)
        if unreadable is not None:
            self._reject(unreadable, f"its {name} is not a whole number that is held exactly")
        if ids.null_count:
            self._skip(flags(ids.is_null()), "empty_ids")
        return ids

    def _durations(self) -> Floats:
        if "duration" not in self._roles:
            return np.full(self._raw.size, np.nan)
        duration, unreadable = values.parse_durations(self._column("duration"), self._part.duration)
        self._reject(unreadable, "its duration cannot be read", "duration")
        return duration

    def _sides(self) -> Array | None:
        if "direction" not in self._roles:
            return None
        side = values.parse_directions(self._column("direction"), self._roles["direction"])
        # A source and a target say who called, even where the direction is left empty.
        unknown = side <= values.UNKNOWN if "served" in self._roles else side == values.UNKNOWN
        self._reject(unknown, "its direction is neither in nor out", "direction")
        return side

    def _channels(self) -> Array | None:
        known = self._rules.known_channels
        if "channel" not in self._roles:
            return np.full(self._raw.size, NO_CHANNEL, np.uint8) if known else None
        channel = pc.utf8_lower(values.as_text(self._column("channel")))
        seen = pc.unique(channel.filter(self._kept)).drop_null().sort()[:21].to_pylist()
        self.findings.channels = set(seen) - {""}
        if chosen := self._rules.channels:
            self._skip(~flags(pc.is_in(channel, pa.array(chosen))), "other_channels")
        if not known:
            return None
        return np.asarray(pc.index_in(channel, pa.array(known)).fill_null(NO_CHANNEL), np.uint8)

    def _skip_headers(self, untimed: Bools) -> None:
        """Files joined end to end repeat their header, which is not a row. It must not change."""
        names = [name for name in self._roles.values() if name in self._part.layout.names]
        if self._part.layout.types or not all(values.is_text(self._raw.columns[n]) for n in names):
            return
        suspects = np.flatnonzero(untimed & ~values.matches(self._column("time"), r"\d|^$"))
        cells = pa.table({name: self._raw.columns[name].take(suspects) for name in names})
        for row in cells.group_by(names, use_threads=False).aggregate([])[:100].to_pylist():
            if all(plain(cell or "") == plain(name) for name, cell in row.items()):
                same = np.logical_and.reduce([flags(pc.equal(cells[n], c)) for n, c in row.items()])
                self._kept[suspects[same]] = False
                self.findings.counts["rows_read"] -= int(same.sum())
            elif self._part.layout.has_header and all(usual_role(c or "") for c in row.values()):
                raise InputError(
                    f"{self._raw.file} has a second header, with other columns than the first. "
                    "Give the tables as separate files, so that each is read by its own header."
                )

    def _skip(self, rows: Bools, kind: str) -> None:
        if rows.any():
            self.findings.counts[kind] += int((rows & self._kept).sum())
            self._kept = self._kept & ~rows

    def _reject(self, mask: Bools, reason: str, role: str | None = None) -> None:
        if not mask.any() or not len(rows := np.flatnonzero(mask & self._kept)):
            return
        self._skip(mask, "rejected")
        raw, count = self._raw, len(rows)
        lines = pa.nulls(count, pa.int64()) if raw.numbers is None else raw.numbers.take(rows)
        if raw.lines is None:
            cells = (values.printable(raw.columns[n].take(rows)) for n in self._roles.values())
            written = pc.binary_join_element_wise(*(c.fill_null("") for c in cells), ",")
        else:
            written = pc.ascii_rtrim(raw.lines.take(rows), "\n")
        self.rejects.append(
            Rejects(pa.repeat(raw.file, count), lines, pa.repeat(reason, count), written)
        )
        self.findings.counts[f"rejected_{role or 'shape'}"] += count
        for row, line in zip(rows[:_EXAMPLES].tolist(), lines[:_EXAMPLES].to_pylist(), strict=True):
            shown = reason
            if role:
                value = values.printable(self._column(role)[row : row + 1])[0].as_py() or ""
                shown += f": {value[:_LONGEST_SHOWN]!r}"
            self.findings.examples.append((raw.file, line or 0, shown))


def _taken(parsed: Parsed, rows: Ints) -> Parsed:
    *arrays, extras = parsed
    taken = [None if array is None else array.take(rows) for array in arrays]
    return Parsed._make([*taken, {name: column.take(rows) for name, column in extras.items()}])
