"""Parse decoded rows into records. Each row becomes one, or is counted under one reason why not."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.input.conventions import COPIES, Conventions
from tiewise.input.failures import translate_file_errors
from tiewise.input.formats.schema import COMMENT, CUT, FAULT, FILE, LINE, ROW
from tiewise.input.formats.systems import uncounted_weights
from tiewise.input.values import arrays, calls
from tiewise.input.values.addresses import BETWEEN_RECIPIENTS, split_recipients
from tiewise.input.values.arrays import flags
from tiewise.input.values.dates import EARLIEST, LATEST, UNREADABLE, DateOrder
from tiewise.input.values.ids import parse_ids
from tiewise.input.values.numbers import parse_durations, parse_numbers
from tiewise.input.values.roles import plain
from tiewise.input.values.times import parse_times
from tiewise.kernels.arrays import Array, Bools, Floats, Ints

NO_CHANNEL = 255

_EXAMPLES = 3
_LONGEST_SHOWN = 40
_MOST_CHANNELS_NAMED = 20


class Rules(NamedTuple):
    """What holds for the rows of all groups."""

    paths: pa.Array
    text_ids: bool
    start: int
    end: int
    chosen_channels: tuple[str, ...]
    channels: tuple[str, ...]
    deduplicate: bool


class Parsed(NamedTuple):
    """The rows that could be read, with their ids as they are written."""

    first: pa.Array
    """The source, or the served party."""
    second: pa.Array
    recipients: Ints | None
    """How many of `second` each row has, unless each has one."""
    time: Ints
    duration: Floats
    side: Array
    is_reversed: Bools
    """Whether `first` is the target."""
    channel: Array | None
    call_id: pa.Array | None
    others: dict[str, pa.Array]
    """The other columns that tell two rows apart."""


class Rejects(NamedTuple):
    file: pa.Array
    line: pa.Array
    reason: pa.Array
    row: pa.Array


@dataclass
class RowCounts:
    """What reading has met so far. Those of any number of tasks add up."""

    counts: Counter[str] = field(default_factory=Counter)
    order: DateOrder = field(default_factory=DateOrder)
    examples: list[tuple[str, int, str]] = field(default_factory=list)
    """The first rejected rows: file, line (0 if unknown) and what is wrong."""
    channels: set[str] = field(default_factory=set)
    cut_files: set[int] = field(default_factory=set)
    """The files that were divided among tasks inside a quoted value."""

    @classmethod
    def total(cls, parts: Iterable[RowCounts]) -> RowCounts:
        total = cls()
        for part in parts:
            total.add(part)
        return total

    def add(self, other: RowCounts) -> None:
        self.counts.update(other.counts)
        self.order = self.order.plus(other.order)
        self.examples = sorted({*self.examples, *other.examples})[:_EXAMPLES]
        self.channels = set(sorted(self.channels | other.channels)[:_MOST_CHANNELS_NAMED])
        self.cut_files |= other.cut_files


class RowParser:
    """Parses one batch. Each step takes some rows out, for one reason."""

    def __init__(self, batch: pa.RecordBatch, conventions: Conventions, rules: Rules) -> None:
        self.found = RowCounts(Counter(rows_read=len(batch)))
        self.rejects: list[Rejects] = []
        self._batch, self._conventions, self._rules = batch, conventions, rules
        self._roles = conventions.schema.roles
        self._kept = np.ones(len(batch), np.bool_)

    def parse(self) -> Parsed | None:
        """Return the rows that are kept, if there are any."""
        self._take_out_faults()
        if not self._kept.any():
            return None
        with translate_file_errors(self._path(0)):
            return self._parse_values()

    def _parse_values(self) -> Parsed | None:
        rules, roles, schema = self._rules, self._roles, self._conventions.schema
        self._check_weights()
        time, self.found.order = parse_times(self._column("time"), self._conventions.time)
        channel = self._channels()
        first, second = self._people()
        self._reject(time == UNREADABLE, "its time cannot be read", "time")
        if (rules.start, rules.end) != (EARLIEST, LATEST):
            self._skip((time < rules.start) | (time >= rules.end), "outside_observation")
        duration, side = self._durations_and_sides()
        if not self._kept.any():
            return None
        rows = None if self._kept.all() else np.flatnonzero(self._kept)

        def kept[T: (Array, pa.Array)](values: T) -> T:
            return values if rows is None else values.take(rows)

        second, recipients = kept(second), None
        if rules.text_ids:
            second, recipients = split_recipients(second, bool(roles.keys() & COPIES))
        others = {}
        if rules.deduplicate:
            # These are compared as written, whatever a file calls the column of a role.
            unused = (n for n in schema.names if n not in roles.values())
            others = {plain(name): kept(self._batch[name]) for name in unused}
            others |= {r: kept(self._column(r)) for r in roles.keys() & {"channel", "leg_id"}}
        call_id = self._call_ids()
        return Parsed(
            kept(first),
            second,
            recipients,
            kept(time),
            kept(duration),
            kept(side),
            kept((side == calls.INCOMING) & ("served" in roles)),
            None if channel is None else kept(channel),
            None if call_id is None else kept(call_id),
            others,
        )

    def _column(self, role: str) -> pa.Array:
        return self._batch[self._roles[role]]

    def _origin(self, name: str) -> pa.Array | None:
        return self._batch[name] if name in self._batch.schema.names else None

    def _path(self, row: int) -> str:
        files = self._origin(FILE)
        return str(self._rules.paths[0 if files is None else files[row].as_py()].as_py())

    def _take_out_faults(self) -> None:
        faults = self._origin(FAULT)
        if faults is None or faults.null_count == len(faults):
            return
        for fault in pc.unique(faults).drop_null().to_pylist():
            rows = flags(pc.equal(faults, fault))
            if fault == COMMENT:
                self._skip(rows, "comment_lines")
            elif fault == CUT:
                self.found.cut_files |= set(self._batch[FILE].filter(rows).to_pylist())
                self._kept = self._kept & ~rows
            else:
                self._reject(rows, fault)

    def _check_weights(self) -> None:
        if "weight" in self._roles:
            weights = parse_numbers(self._column("weight"), None)
            if len(rows := np.flatnonzero(self._kept & (weights != 1) & ~np.isnan(weights))):
                line = self._batch[LINE][rows[0]].as_py()
                raise uncounted_weights(self._path(rows[0]), f", line {line}," if line else "")

    def _people(self) -> tuple[pa.Array, pa.Array]:
        copies = [self._roles[role] for role in COPIES if role in self._roles]
        first, second, *copied = map(self._ids, [*self._conventions.schema.people, *copies])
        for more in copied:
            both = pc.binary_join_element_wise(second, more, BETWEEN_RECIPIENTS)
            second = pc.coalesce(both, second, more)
        for ids in (first, second):
            if ids.null_count:
                self._skip(flags(ids.is_null()), "empty_ids")
        return first, second

    def _ids(self, name: str) -> pa.Array:
        ids, unreadable = parse_ids(self._batch[name], self._rules.text_ids)
        if unreadable is not None:
            self._reject(unreadable, f"its {name} is not a whole number that is held exactly")
        return ids

    def _durations_and_sides(self) -> tuple[Floats, Array]:
        roles, size = self._roles, len(self._batch)
        duration, side = np.full(size, np.nan), np.zeros(size, np.uint8)
        unanswered = np.zeros(size, np.bool_)
        if "duration" in roles:
            duration, bad = parse_durations(self._column("duration"), self._conventions.duration)
            self._reject(bad, "its duration cannot be read", "duration")
        if "direction" in roles:
            side, unanswered = calls.parse_directions(self._column("direction"), roles["direction"])
            # A source and a target say who called, whatever the direction says.
            if "served" in roles:
                self._reject(
                    side <= calls.UNKNOWN, "its direction is neither in nor out", "direction"
                )
            side[side == calls.UNKNOWN] = calls.UNSTATED
            duration[unanswered & ("duration" in roles)] = 0
        if "answered" in roles:
            unanswered = calls.find_unanswered(self._column("answered"), roles["answered"])
            duration[unanswered & ~np.isnan(duration)] = 0
        return duration, side

    def _channels(self) -> Array | None:
        chosen, known = self._rules.chosen_channels, self._rules.channels
        if "channel" not in self._roles:
            return np.full(len(self._batch), NO_CHANNEL, np.uint8) if known else None
        names, rows = arrays.distinct_words(self._column("channel"))
        met = names.filter(np.bincount(rows, self._kept, len(names)) > 0)
        self.found.channels = set(pc.unique(met).sort()[: _MOST_CHANNELS_NAMED + 1].to_pylist()) - {
            ""
        }
        if chosen:
            self._skip(~arrays.is_among(names, chosen).take(rows), "other_channels")
        if not known:
            return None
        return np.asarray(pc.index_in(names, pa.array(known)).fill_null(NO_CHANNEL), np.uint8)[rows]

    def _call_ids(self) -> pa.Array | None:
        """A leg's own id stands in where the call has none."""
        found = []
        for role in ("call_id", "leg_id"):
            if role in self._roles:
                text = arrays.printable(self._column(role))
                if (pc.min(pc.binary_length(text)).as_py() or 0) <= len("null"):
                    text = arrays.only(text, ~arrays.absent(text))
                found.append(text)
        return pc.coalesce(*found) if found else None

    def _skip(self, rows: Bools, kind: str) -> None:
        if rows.any():
            self.found.counts[kind] += int((rows & self._kept).sum())
            self._kept = self._kept & ~rows

    def _reject(self, mask: Bools, reason: str, role: str | None = None) -> None:
        if not mask.any() or not len(rows := np.flatnonzero(mask & self._kept)):
            return
        self._skip(mask, "rejected")
        self.found.counts[f"rejected_{role or 'shape'}"] += len(rows)
        files, lines, written = (self._origin(name) for name in (FILE, LINE, ROW))
        paths = self._rules.paths.take(0 * rows if files is None else files.take(rows))
        lines = pa.nulls(len(rows), pa.int64()) if lines is None else lines.take(rows)
        if written is None:
            cells = (arrays.printable(self._column(role).take(rows)) for role in self._roles)
            written = pc.binary_join_element_wise(*(c.fill_null("") for c in cells), ",")
        else:
            written = pc.ascii_rtrim(written.take(rows), "\n")
        self.rejects.append(Rejects(paths, lines, pa.repeat(reason, len(rows)), written))
        for at, row in enumerate(rows[:_EXAMPLES].tolist()):
            shown = reason
            if role:
                value = arrays.printable(self._column(role)[row : row + 1])[0].as_py() or ""
                shown += f": {value[:_LONGEST_SHOWN]!r}"
            self.found.examples.append((paths[at].as_py(), lines[at].as_py() or 0, shown))
