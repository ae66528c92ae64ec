"""The map side of reading, where decoded batches become blocks of records, addressed by tie."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.engine.serialisation import DRIVER, Addressed, concatenate, scatter, take
from tiewise.events.histories import Names, People
from tiewise.events.ids import Ids
from tiewise.input.conventions import Conventions
from tiewise.input.records import Parsed, RowCounts, RowParser, Rules
from tiewise.input.transports import Batches
from tiewise.input.values.arrays import flags, printable
from tiewise.input.values.calls import INCOMING, OUTGOING
from tiewise.input.values.ids import Spelling
from tiewise.kernels.arrays import Array, Bools, Floats, Ints, key_buckets, pair_buckets
from tiewise.kernels.jit import kernel
from tiewise.settings import MICROS

FORWARD = 1
"""This bit of `flags` says that `a` is the source. OUTGOING or INCOMING says whose row it is."""

_BLOCK_ROWS = 16_384
_PACK_ROWS = (1 << 19, 1 << 22)
_PACK_ID_BYTES = 128 << 20


class Records(NamedTuple):
    """Rows that could be read, in no order."""

    a: Ints
    b: Ints
    time: Ints
    duration: Floats
    flags: Array
    call: Ints | None
    """A hash of the call id, or 0 for none."""
    mark: Ints | None
    """A hash of the other columns that tell two rows apart."""
    channel: Array | None

    @property
    def source(self) -> Ints:
        return np.where(self.flags & FORWARD, self.a, self.b)


class _Rows(NamedTuple):
    """What parsed rows hold besides their ids."""

    time: Ints
    duration: Floats
    side: Array
    call: Ints | None
    mark: Ints | None
    channel: Array | None
    is_reversed: Bools


class _Waiting(NamedTuple):
    first: pa.Array
    second: pa.Array
    recipients: Ints | None
    rows: _Rows


@dataclass(frozen=True)
class Packer:
    conventions: tuple[Conventions, ...]
    rules: Rules
    ids: Ids
    spelling: Spelling
    directed: bool
    has_sides: bool
    has_calls: bool
    buckets: int
    served_within: tuple[int, int]
    by_mailing: bool = False
    """Whether to address records by source and second, for a stage that finds mass mailings."""

    def __call__(self, batches: Batches) -> Iterator[Addressed]:
        found, rows, size = RowCounts(), 0, 0
        waiting: list[_Waiting] = []
        # Each distinct text id of a pack is respelt and hashed once, so those packs are large.
        most = (
            _PACK_ROWS[1] if self.ids.is_text else np.clip(self.buckets * _BLOCK_ROWS, *_PACK_ROWS)
        )
        for number, (group, batch) in enumerate(batches):
            parser = RowParser(batch, self.conventions[group], self.rules)
            parsed = parser.parse()
            found.add(parser.found)
            yield from ((number % self.buckets, rejects) for rejects in parser.rejects)
            if parsed is not None:
                waiting.append(self._hashed(parsed))
                rows += len(parsed.second)
                size += parsed.first.nbytes + parsed.second.nbytes
            if rows >= most or size >= _PACK_ID_BYTES:
                yield from self._send(waiting, found.counts)
                rows = size = 0
        if waiting:
            yield from self._send(waiting, found.counts)
        yield DRIVER, found

    def _hashed(self, parsed: Parsed) -> _Waiting:
        call = mark = None
        size = len(parsed.time)
        if self.has_calls:
            call = _hashes({} if parsed.call_id is None else {"": parsed.call_id}, size)
        if self.rules.deduplicate:
            mark = _hashes(parsed.others, size)
        values = parsed.time, parsed.duration, parsed.side, call, mark, parsed.channel
        return _Waiting(*parsed[:3], _Rows(*values, parsed.is_reversed))

    def _send(self, waiting: list[_Waiting], counts: Counter[str]) -> Iterator[Addressed]:
        """Send on what is waiting, and empty that list."""
        buckets, rows = self.buckets, concatenate([one.rows for one in waiting])
        ids = pa.chunked_array([*(one.first for one in waiting), *(one.second for one in waiting)])
        recipients = None
        if any(one.recipients is not None for one in waiting):
            sizes = (
                np.ones(len(w.first), np.int64) if w.recipients is None else w.recipients
                for w in waiting
            )
            recipients = np.concatenate(list(sizes))
        waiting.clear()
        if self.ids.is_text:
            names, codes = _respelt(ids, self.spelling)
            del ids
            keys = self.ids.keys(names)
            yield from scatter(Names(keys, names), key_buckets(keys, buckets), buckets)
            first, second, rows = _distinct_pairs(codes, recipients, rows, len(names), counts)
            first, second = keys.take(first), keys.take(second)
        else:
            first, second = np.split(ids.to_numpy(), 2)
            if (to_oneself := first == second).any():
                counts["self_calls"] += int(to_oneself.sum())
                kept = np.flatnonzero(~to_oneself)
                first, second, rows = first[kept], second[kept], take(rows, kept)
        bits = ((first < second) ^ rows.is_reversed).view(np.uint8) | rows.side
        if not self.directed and not self.has_sides:
            bits.fill(FORWARD)
        a, b = np.minimum(first, second), np.maximum(first, second)
        records = Records(a, b, rows.time, rows.duration, bits, rows.call, rows.mark, rows.channel)
        del first, second
        if self.has_sides:
            served = self._served(records)
            yield from scatter(People(served), key_buckets(served, buckets), buckets)
        if self.by_mailing:
            a, b = records.source, records.time // MICROS
        yield from scatter(records, pair_buckets(a, b, buckets), buckets)

    def _served(self, records: Records) -> Ints:
        start, end = self.served_within
        observed = (records.time >= start) & (records.time < end)
        is_a = (records.flags & FORWARD > 0) == (records.flags & OUTGOING > 0)
        is_side = records.flags & (OUTGOING | INCOMING) > 0
        return np.asarray(pc.unique(np.where(is_a, records.a, records.b)[is_side & observed]))


def _respelt(ids: pa.ChunkedArray, spelling: Spelling) -> tuple[pa.Array, Array]:
    """Return the people's names, and each id's place among them, or -1 if it is nobody's."""
    coded = ids.dictionary_encode()
    names = coded.chunk(coded.num_chunks - 1).dictionary
    codes = np.concatenate([np.asarray(chunk.indices) for chunk in coded.chunks])
    if (respelt := spelling.apply(names)) is names:
        return names, codes
    people = respelt.dictionary_encode()
    return people.dictionary, np.asarray(people.indices.fill_null(-1)).take(codes)


def _distinct_pairs(
    codes: Array, recipients: Ints | None, rows: _Rows, people: int, counts: Counter[str]
) -> tuple[Array, Array, _Rows]:
    """Make a record for each recipient of a row who is somebody, once, and not its sender."""
    first, second = codes[: len(rows.time)], codes[len(rows.time) :]
    sizes = np.ones(len(first), np.int64) if recipients is None else recipients
    row_of, targets, empty, to_oneself = _expand(first, second, sizes, people)
    extra = len(row_of) - (len(first) - empty - to_oneself)
    counts.update(empty_ids=empty, self_calls=to_oneself, extra_recipients=extra)
    if not (empty or to_oneself or extra):
        return first, targets, rows
    return first.take(row_of), targets, take(rows, row_of)


@kernel
def _expand(first: Array, second: Array, sizes: Ints, people: int) -> tuple[Ints, Array, int, int]:
    """Return each record's row and target, and count the rows with nobody or only the sender."""
    row_of, targets = np.empty(len(second), np.int64), np.empty_like(second)
    last_row = np.full(people, -1, np.int32)
    count = start = empty = to_oneself = 0
    for row in range(len(first)):
        before, has_sender = count, False
        for at in range(start, start + sizes[row]):
            target = second[at]
            has_sender |= target == first[row] >= 0
            if min(target, first[row]) < 0 or target == first[row]:
                continue
            if sizes[row] > 1:
                if last_row[target] == row:
                    continue
                last_row[target] = row
            row_of[count], targets[count] = row, target
            count += 1
        start += sizes[row]
        to_oneself += count == before and has_sender
        empty += count == before and not has_sender
    return row_of[:count], targets[:count], empty, to_oneself


def _hashes(columns: dict[str, pa.Array], size: int) -> Ints:
    """Hash each row, so that neither the order of columns nor empty ones change the hash."""
    total = np.zeros(size, np.int64)
    for name, column in columns.items():
        text = printable(column).fill_null("")
        salt = int(Ids(True).keys(pa.array([name]))[0])
        total += Ids(True, salt).keys(text) * flags(pc.not_equal(text, ""))
    return total
