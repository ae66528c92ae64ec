"""Turn events back into a Spark DataFrame."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import Addressed, Inbox, concatenate
from tiewise.events.dataset import Events
from tiewise.events.histories import NO_CHANNEL, Histories, Names
from tiewise.kernels.arrays import Ints, key_buckets, row_of_item, split_rows


class _HalfNamed(NamedTuple):
    ties: Histories
    a: pa.Array


def event_frame(events: Events, metadata: dict[str, str]) -> DataFrame:
    """Return source, target, time, duration and any channel, lazily and with `metadata`."""
    kinds = (events.ids.type, events.ids.type, pa.timestamp("us", "UTC"), pa.float64())
    columns = dict(zip(("source", "target", "time", "duration"), kinds, strict=True))
    columns |= {"channel": pa.string()} if events.channels else {}
    schema = pa.schema(pa.field(name, kind, metadata=metadata) for name, kind in columns.items())
    buckets, channels = events.buckets, pa.array(events.channels, pa.string())

    def table(ties: Histories, a: pa.Array, b: pa.Array) -> pa.Table:
        rows, ends = row_of_item(ties.offsets), pa.concat_arrays([a, b])
        source = ends.take(rows + len(a) * ~ties.forward)
        target = ends.take(rows + len(a) * ties.forward)
        time, duration = pa.array(ties.time, kinds[2]), pa.array(ties.duration, from_pandas=True)
        made = [source, target, time, duration]
        if ties.channel is not None:
            made.append(channels.take(pa.array(ties.channel, mask=ties.channel == NO_CHANNEL)))
        return pa.table(made, schema=schema)

    if not events.ids.is_text:
        made = events.blocks.each(
            Histories, lambda at, ties: [(at, table(ties, pa.array(ties.a), pa.array(ties.b)))]
        )
        return Rows(made, schema).to_frame()

    # Ties visit the bucket of each of their two people, where that person's name is.
    def to_first(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
        for bucket, block in blocks:
            if isinstance(block, Names):
                yield bucket, block
            else:
                for home, rows in split_rows(key_buckets(block.a, buckets), buckets):
                    yield home, block.take(rows)

    def to_second(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        if (known := inbox.joined(Names)) is not None:
            yield bucket, known
            if parts := list(inbox.each(Histories)):
                ties = _joined(parts)
                first = _named(ties.a, known)
                for home, rows in split_rows(key_buckets(ties.b, buckets), buckets):
                    yield home, _HalfNamed(ties.take(rows), first.take(rows))

    def finish(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        if (known := inbox.joined(Names)) and (parts := list(inbox.each(_HalfNamed))):
            ties, first = _joined([p.ties for p in parts]), pa.concat_arrays([p.a for p in parts])
            second = _named(ties.b, known)
            # A hub's bucket may hold more text than one Arrow array can.
            cuts = np.searchsorted(ties.offsets, np.arange(0, len(ties.time), 1_000_000)[1:])
            for rows in np.split(np.arange(len(ties.a)), cuts):
                yield bucket, table(ties.take(rows), first.take(rows), second.take(rows))

    sent = events.blocks.only(Histories, Names).map(to_first)
    return Rows(sent.group(buckets, to_second).group(buckets, finish), schema).to_frame()


def _joined(parts: list[Histories]) -> Histories:
    sizes = np.concatenate([np.diff(part.offsets) for part in parts])
    return concatenate(parts)._replace(offsets=np.r_[0, np.cumsum(sizes)])


def _named(keys: Ints, known: Names) -> pa.Array:
    return known.text.take(pc.index_in(pa.array(keys), pa.array(known.keys)))
