"""Subscribers, exclusions, periods, attributes, features and labels, in the events' terms.

A source is a path, glob or URI, a catalog table's name, a Spark or pandas DataFrame, or a list.
"""

import os
import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.rows import spark_schema
from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import People
from tiewise.input.formats.schema import distinct_names
from tiewise.input.frames import numbered, spark_frame
from tiewise.input.side_scans import Scanned, scan
from tiewise.input.side_tables import (
    ATTRIBUTES,
    PAIRS,
    PEOPLE,
    PERIODS,
    LazyEngine,
    fingerprint_of,
    load,
    naming_option,
)
from tiewise.input.values import arrays, times
from tiewise.input.values.dates import UNREADABLE
from tiewise.input.values.ids import Spelling, parse_ids
from tiewise.input.values.numbers import NUMBER, find_decimal, parse_numbers
from tiewise.storage.base import literal

FEW = 0.1
"""A table matches few ids below this share of its own people or the events', whichever is less."""

_AS_WRITTEN = Spelling(exact=True)


def side_fingerprint(source: str | os.PathLike[str] | None, engine: LazyEngine) -> str:
    return "" if source is None else fingerprint_of(source, engine)


def require_match(option: str, matched: int, listed: int, people: int) -> None:
    """Refuse a table in which few of the `listed` ids are among the events' `people`."""
    if matched == 0 or matched < FEW * min(listed, people):
        share = f"only {matched:,} of its {listed:,} ids" if matched else "none of its ids"
        raise InputError(
            f"{option} matches {share} with the events' ids. Check that both write ids alike "
            "(leading zeros; a country prefix, which --phone-region adds), and that ids are the "
            "table's first column."
        )


def read_people(events: Events, source: Any, option: str) -> Blocks:
    """Return blocks of `People`, without the ids that cannot be of the events' type."""
    ids, spelling = events.ids, events.spelling

    def people(table: pa.Table) -> People:
        return People(ids.keys(_cast_ids(table.column(0), ids.type, spelling).drop_null()))

    return scan(source, events.engine, PEOPLE, option, events.settings.encoding, people).blocks


def read_pairs(
    engine: Engine,
    source: Any,
    id_type: pa.DataType,
    option: str,
    encoding: str = "utf-8",
    spelling: Spelling = _AS_WRITTEN,
) -> DataFrame:
    """Return `node_a`, `node_b`, and then the other columns under their own names."""

    def with_ids(table: pa.Table | pa.RecordBatch, names: list[str]) -> pa.Table:
        a, b = (_cast_ids(table.column(at), id_type, spelling) for at in (0, 1))
        both = pc.and_(a.is_valid(), b.is_valid())
        return pa.table([a, b, *table.columns[2:]], names=names).filter(both)

    with naming_option(option):
        table = load(source, engine, PAIRS, encoding)
    own = table.column_names if isinstance(table, pa.Table) else table.columns
    names = list(distinct_names(["node_a", "node_b", *own[2:]]))
    names[:2] = "node_a", "node_b"
    if isinstance(table, pa.Table):
        table = pa.table([*table.columns[:2], *map(_with_decimal_points, table.columns[2:])], names)
        return _distributed(engine, with_ids(table, names))

    def cast(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (part for batch in batches for part in with_ids(batch, names).to_batches())

    frame = table.toDF(*names)
    schema = spark_schema(pa.schema([(name, id_type) for name in names[:2]]))
    for column in frame.schema.fields[2:]:
        schema.add(column)
    return numbered(frame).mapInArrow(cast, schema)


def read_attributes(
    engine: Engine,
    source: Any,
    id_type: pa.DataType,
    option: str,
    encoding: str = "utf-8",
    spelling: Spelling = _AS_WRITTEN,
) -> pa.Table:
    """Return `node`, each person once, and then columns of text in which a blank is null."""
    with naming_option(option):
        table = _collected(engine, load(source, engine, ATTRIBUTES, encoding))
        people = one_row_each(_categories(id_type, spelling, table))
    return people.rename_columns(_attribute_names(table.column_names)).combine_chunks()


def scan_attributes(events: Events, source: Any, option: str) -> Scanned:
    """Return that table in blocks, in which a person may still come more than once."""
    convert = partial(_categories, events.ids.type, events.spelling)
    names, blocks = scan(
        source, events.engine, ATTRIBUTES, option, events.settings.encoding, convert
    )
    return Scanned(_attribute_names(names), blocks)


def one_row_each(attributes: pa.Table) -> pa.Table:
    """Drop repeated rows, and refuse two that disagree about one person."""
    names = attributes.column_names
    people = attributes.group_by(names, use_threads=False).aggregate([]).select(names)
    if len(people) > pc.count_distinct(people.column(0)).as_py():
        raise InputError("It lists people more than once with different values.")
    return people


def read_periods(events: Events, source: Any, option: str) -> pa.Table:
    """Return `start` and `end` in Unix microseconds, read as the events' times, and `label`."""
    settings = events.settings
    with naming_option(option):
        table = _collected(events.engine, load(source, events.engine, PERIODS, settings.encoding))
        # A table that `tiewise persistence` wrote has the period's number first.
        if {"start", "end"} <= set(names := [name.lower() for name in table.column_names]):
            table = table.select([names.index(n) for n in ("start", "end", "label") if n in names])
        edges = [arrays.simplified(table.column(at)) for at in (0, 1)]
        if edges[0].type != edges[1].type:
            edges = [arrays.as_text(edge) for edge in edges]
        start, end = np.split(_period_times(pa.concat_arrays(edges), events), 2)
    labels = (
        _labels(table.column(2)) if table.num_columns > 2 else pa.nulls(len(table), pa.string())
    )
    return pa.table({"start": start, "end": end, "label": labels})


def _period_times(edges: pa.Array, events: Events) -> Any:
    # Periods are typed where the people live, whatever the clock of the log.
    settings = events.settings.model_copy(update={"input_timezone": None})
    are_numbers = arrays.matches(arrays.printable(edges), NUMBER).all()
    # The events' options speak of their own spelling, which the periods need not share.
    for unset in ({}, {"time_format": None, "time_unit": None}):
        own = settings.model_copy(update=unset if are_numbers else unset | {"time_unit": None})
        reading = times.find_time_format(edges, "time", own, "the periods")
        time, order = times.parse_times(edges, reading)
        if month_first := order.settle("The table"):
            time, _ = times.parse_times(edges, reading._replace(month_first=month_first))
        if (time != UNREADABLE).all():
            return time
    at = int(np.argmin(time))
    raise InputError(
        f"{arrays.printable(edges)[at].as_py() or ''!r} in period {at % (len(edges) // 2) + 1} is "
        "not a time. Write it like '2024-05-01 10:30', or as the events' times are written."
    )


def _cast_ids(
    column: pa.Array | pa.ChunkedArray, id_type: pa.DataType, spelling: Spelling
) -> pa.Array:
    ids, to_text = arrays.simplified(column), id_type == pa.string()
    if arrays.is_text(ids) and not to_text:
        ids = pc.replace_substring_regex(arrays.as_text(ids), r"^\+?0*(\d+)(?:\.0*)?$", r"\1")
    ids = parse_ids(ids, to_text)[0]
    return spelling.apply(ids) if to_text else ids


def _attribute_names(names: list[str]) -> list[str]:
    return ["node", *distinct_names(["node", *names[1:]])[1:]]


def _categories(id_type: pa.DataType, spelling: Spelling, table: pa.Table) -> pa.Table:
    ids = _cast_ids(table.column(0), id_type, spelling)
    columns = [ids, *map(_labels, table.columns[1:])]
    return pa.table(columns, names=list(map(str, range(len(columns))))).filter(ids.is_valid())


def _labels(column: pa.ChunkedArray) -> pa.Array:
    text = arrays.as_text(arrays.printable(arrays.simplified(column)))
    blanks = ["", "nan"] if pa.types.is_floating(column.type) else [""]
    return arrays.only(text, ~arrays.flags(pc.is_in(text, pa.array(blanks))))


def _with_decimal_points(column: pa.ChunkedArray) -> pa.Array:
    """Read decimal numbers as floats, whichever their mark. Any other column stays."""
    text = arrays.simplified(column)
    if not arrays.is_text(text) or not (mark := find_decimal(text)):
        return text
    numbers = parse_numbers(text, mark)
    return (
        pa.array(numbers, from_pandas=True)
        if (np.isnan(numbers) == arrays.absent(text)).all()
        else text
    )


def _distributed(engine: Engine, table: pa.Table) -> DataFrame:
    if not engine.shares_disk:
        return spark_frame(engine.spark, table)
    file = engine.scratch / f"{uuid.uuid4().hex}.parquet"
    pq.write_table(table, file, row_group_size=1 << 19)
    return engine.spark.read.parquet(*literal([str(file)]))


def _collected(engine: Engine, table: pa.Table | DataFrame) -> pa.Table:
    if isinstance(table, pa.Table):
        return table

    def send(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
        return ((DRIVER, pa.Table.from_batches([batch])) for batch in batches)

    if not (parts := Blocks.scan(engine, numbered(table), send).collect(pa.Table)):
        raise InputError("It has no rows.")
    return pa.concat_tables(parts).rename_columns(table.columns)
