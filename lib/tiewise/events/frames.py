"""Events as a Spark DataFrame, and a pandas DataFrame as input."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from tiewise.engine.core import Engine
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import Addressed, Inbox, concatenate
from tiewise.events.dataset import Events
from tiewise.events.histories import NO_CHANNEL, Histories, Names
from tiewise.events.spark_parquet import portable, spark_fields
from tiewise.events.values import simplified
from tiewise.kernels.arrays import Ints, key_buckets, row_of_item, split_rows

_SHIPPED_ROWS = 100_000


class _HalfNamed(NamedTuple):
    ties: Histories
    a: pa.Array


def event_frame(events: Events, metadata: dict[str, str]) -> DataFrame:
    """Lazy: source, target, time, duration and any channel. Each column carries `metadata`."""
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


def arrow_table(frame: pd.DataFrame, with_index: bool = True) -> pa.Table:
    """With the types that Parquet and Spark both have. A named index is a column."""
    if with_index and any(
        name is not None and name not in frame.columns for name in frame.index.names
    ):
        frame = frame.reset_index()
    columns = [_arrow_column(frame.iloc[:, at]) for at in range(frame.shape[1])]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def spark_frame(engine: Engine, table: pa.Table) -> DataFrame:
    """`table` as it is: Spark's own conversion would read its times in the session's zone."""
    schema = table.schema
    shipped = [
        (bytearray(batch.serialize()),)
        for batch in table.combine_chunks().to_batches(_SHIPPED_ROWS)
    ]

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from (
                pa.ipc.read_record_batch(pa.py_buffer(b.as_py()), schema) for b in batch["batch"]
            )

    frame = engine.spark.createDataFrame(shipped, "batch binary")
    return frame.mapInArrow(unpack, spark_fields(schema))


def _arrow_column(series: pd.Series) -> pa.Array:
    try:
        values = simplified(pa.array(series, from_pandas=True))
    except pa.ArrowException, OverflowError:
        # Values of mixed types, or integers past 64 bits.
        return pa.array(series.astype(str).where(series.notna()), pa.string(), from_pandas=True)
    too_wide = values.type == pa.uint64() and (pc.max(values).as_py() or 0) >= 2**63
    kind = pa.int64() if values.type == pa.uint64() and not too_wide else portable(values.type)
    return values.cast(pa.string() if too_wide else kind, safe=False)


def _joined(parts: list[Histories]) -> Histories:
    sizes = np.concatenate([np.diff(part.offsets) for part in parts])
    return concatenate(parts)._replace(offsets=np.r_[0, np.cumsum(sizes)])


def _named(keys: Ints, known: Names) -> pa.Array:
    return known.text.take(pc.index_in(pa.array(keys), pa.array(known.keys)))
