"""`people/`: each subscriber's degree, activity, social signature and strong ties."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_type

from tiewise.engine.core import Engine
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import Addressed, Inbox, scatter
from tiewise.kernels.arrays import Ints, split_rows
from tiewise.prediction.activity import people_of
from tiewise.prediction.columns import PEOPLE, STRONG
from tiewise.prediction.pair_hashing import hash_ids
from tiewise.prediction.scanning import scan_table
from tiewise.tie_table.columns import TOP_SHARES

_TIES_A_BUCKET = 8_000_000
_SHARES = [column.name for column in TOP_SHARES]


class _Strong(NamedTuple):
    """One end of each strong tie."""

    person: Ints


def describe_people(engine: Engine, signatures: DataFrame, strength: DataFrame, ties: int) -> Rows:
    """`ties` is the number of rows of `strength`, by which the work is divided."""
    schema = PEOPLE.schema(to_arrow_type(strength.schema["node_a"].dataType))
    buckets = engine.buckets_for(ties, _TIES_A_BUCKET)

    def strong_ends(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
        strong = (batch.filter(pc.field("strength") >= STRONG) for batch in batches)
        if ends := [hash_ids(batch[end]) for batch in strong for end in ("node_a", "node_b")]:
            keys = np.concatenate(ends)
            yield from scatter(_Strong(keys), keys % buckets, buckets)

    def by_person(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
        for batch in batches:
            for bucket, rows in split_rows(hash_ids(batch["node"]) % buckets, buckets):
                yield bucket, pa.Table.from_batches([batch.take(rows)])

    def count(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        if not (tables := list(inbox.each(pa.Table))):
            return
        people, strong = pa.concat_tables(tables), inbox.joined(_Strong)
        counts = pd.Series(strong.person if strong else [], dtype=np.int64).value_counts(sort=False)
        own = counts.reindex(hash_ids(people["node"].combine_chunks()), fill_value=0)
        yield bucket, pa.table([*people.columns, own.to_numpy(np.int32)], schema=schema)

    both = scan_table(engine, strength, strong_ends) + scan_table(engine, signatures, by_person)
    return Rows(both.group(buckets, count), schema)


def signatures_of(ties: DataFrame) -> DataFrame:
    """As much of `signatures/` as a tie table tells.

    Someone with a tie that the table does not hold has null shares, since it may be a top one.
    """
    busiest = sql.slice(sql.sort_array(sql.collect_list("contacts"), asc=False), 1, len(_SHARES))
    is_whole = sql.col("ties") == sql.col("degree")
    return people_of(ties, busiest.alias("busiest")).select(
        "node",
        sql.col("degree").cast("int"),
        sql.col("events").cast("long"),
        *(
            sql.when(is_whole, sql.get("busiest", place) / sql.col("events")).alias(name)
            for place, name in enumerate(_SHARES)
        ),
    )
