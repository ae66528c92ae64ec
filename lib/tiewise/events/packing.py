"""The map side of reading: raw batches become blocks of records, addressed by tie."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.engine.serialisation import DRIVER, Addressed, concatenate, scatter
from tiewise.events.histories import Names, People
from tiewise.events.ids import Ids
from tiewise.events.parsing import Batch, Findings, Parsed, Rules
from tiewise.events.parts import Part
from tiewise.events.raw import Raw
from tiewise.events.values import INCOMING, OUTGOING, flags, printable
from tiewise.input.files import naming
from tiewise.kernels.arrays import Array, Floats, Ints, key_buckets, pair_buckets
from tiewise.settings import MICROS

FORWARD = 1
"""The bit of `flags` that says `a` is the source. OUTGOING or INCOMING says whose row it is."""

_BLOCK_ROWS = 16_384
_PACK_ROWS = (1 << 19, 1 << 22)
_PACK_NAME_BYTES = 128 << 20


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


@dataclass(frozen=True)
class Packer:
    parts: tuple[Part, ...]
    rules: Rules
    ids: Ids
    directed: bool
    buckets: int
    served_within: tuple[int, int]
    by_mailing: bool = False
    """Address records by source and second, for a stage that then addresses them by tie."""

    def __call__(self, raws: Iterable[tuple[int, Raw]]) -> Iterator[Addressed]:
        findings = Findings()
        records: list[Records] = []
        names: list[pa.Array] = []
        pack_rows = np.clip(self.buckets * _BLOCK_ROWS, *_PACK_ROWS)
        rows = name_bytes = 0
        for number, (part, raw) in enumerate(raws):
            batch = Batch(raw, self.parts[part], self.rules)
            with naming(raw.file):
                parsed = batch.parse()
            findings.add(batch.findings)
            yield from ((number % self.buckets, rejects) for rejects in batch.rejects)
            if parsed is None or not len(parsed.time):
                continue
            records.append(self._records(parsed))
            rows += len(parsed.time)
            if self.ids.is_text:
                names += [parsed.source, parsed.target]
                name_bytes += parsed.source.nbytes + parsed.target.nbytes
            if rows >= pack_rows:
                yield from self._send(records)
                records, rows = [], 0
            if name_bytes >= _PACK_NAME_BYTES:
                yield from self._send_names(names)
                names, name_bytes = [], 0
        yield from self._send(records)
        yield from self._send_names(names)
        yield DRIVER, findings

    def _records(self, parsed: Parsed) -> Records:
        source, target = self.ids.keys(parsed.source), self.ids.keys(parsed.target)
        bits = (source < target).view(np.uint8)
        if parsed.side is not None:
            bits |= parsed.side
        elif not self.directed:
            bits.fill(FORWARD)
        call = mark = None
        if self._any_part_has("call_id"):
            call = _hashes({"": parsed.call_id} if parsed.call_id is not None else {}, len(bits))
        if self.rules.deduplicate or self._any_part_has("channel"):
            mark = _hashes(parsed.extras, len(bits))
        a, b = np.minimum(source, target), np.maximum(source, target)
        return Records(a, b, parsed.time, parsed.duration, bits, call, mark, parsed.channel)

    def _any_part_has(self, role: str) -> bool:
        return any(role in part.layout.roles for part in self.parts)

    def _send(self, batches: list[Records]) -> Iterator[Addressed]:
        if not batches:
            return
        records, buckets = concatenate(batches), self.buckets
        if self._any_part_has("direction"):
            start, end = self.served_within
            observed = (records.time >= start) & (records.time < end)
            is_a = (records.flags & FORWARD > 0) == (records.flags & OUTGOING > 0)
            is_side = records.flags & (OUTGOING | INCOMING) > 0
            served = np.where(is_a, records.a, records.b)[is_side & observed]
            keys = np.asarray(pc.unique(pa.array(served)))
            yield from scatter(People(keys), key_buckets(keys, buckets), buckets)
        by = (records.source, records.time // MICROS) if self.by_mailing else (records.a, records.b)
        yield from scatter(records, pair_buckets(*by, buckets), buckets)

    def _send_names(self, batches: list[pa.Array]) -> Iterator[Addressed]:
        if batches:
            text = pc.unique(pa.chunked_array(batches))
            keys = self.ids.keys(text)
            yield from scatter(Names(keys, text), key_buckets(keys, self.buckets), self.buckets)


def _hashes(columns: dict[str, pa.Array], size: int) -> Ints:
    """A hash of each row that the order of columns, and empty ones, do not change."""
    total = np.zeros(size, np.int64)
    for name, column in columns.items():
        text = printable(column).fill_null("")
        salt = int(Ids(True).keys(pa.array([name]))[0])
        total += Ids(True, salt).keys(text) * flags(pc.not_equal(text, ""))
    return total
