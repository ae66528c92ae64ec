"""Subscribers, exclusions, periods, attributes, features and labels: tables read by position.

A source is a path, glob or URI, a catalog table's name, a Spark or pandas DataFrame, or a list.
"""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.rows import spark_schema
from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.errors import InputError
from tiewise.events import times, values
from tiewise.events.dataset import Events
from tiewise.events.frames import arrow_table, spark_frame
from tiewise.events.histories import People
from tiewise.events.layout import distinct_names, read_head
from tiewise.events.raw import parquet_table
from tiewise.events.side_text import Shape, chosen_columns, read_text
from tiewise.events.spark_files import SparkFiles, blaming
from tiewise.events.spark_source import table_fingerprint
from tiewise.input.files import (
    PARQUET_MAGIC,
    File,
    fingerprint,
    list_local,
    may_name_table,
    naming,
    without_empty_parts,
)
from tiewise.storage.base import literal, local_path

MAX_BYTES = 2 << 30
"""Of the files of one side table, which the driver reads. Catalog tables have no limit."""
FEW = 0.1
"""A table matches few ids below this share of its own people or the events', whichever is less."""

PEOPLE = Shape(1, 1, "a column of ids", only_keys=True)
PAIRS = Shape(2, 2, "two columns of ids")
ATTRIBUTES = Shape(1, 2, "a column of ids and at least one of categories")
PERIODS = Shape(2, 2, "the columns start,end and perhaps a label", has_ids=False)
_HEAD_BYTES = 1 << 20

LazyEngine = Engine | Callable[[], Engine]


class _Files(NamedTuple):
    files: list[File]
    remote: SparkFiles | None


def side_fingerprint(source: str | os.PathLike[str] | None, engine: LazyEngine) -> str:
    if source is None:
        return ""
    found = _locate(os.fspath(source), engine)
    if isinstance(found, _Files):
        return fingerprint(found.files)
    return table_fingerprint(_started(engine), found)


def require_match(option: str, matched: int, listed: int, people: int) -> None:
    """Refuse a table in which few of the `listed` ids are among the events' `people`."""
    if matched == 0 or matched < FEW * min(listed, people):
        share = f"only {matched:,} of its {listed:,} ids" if matched else "none of its ids"
        raise InputError(
            f"{option} matches {share} with the events' ids. Check that both write ids alike "
            "(country prefix, leading zeros), and that ids are the table's first column."
        )


def read_people(events: Events, source: Any, option: str) -> Blocks:
    """Blocks of `People`. An id that cannot be of the events' type is nobody's, and is left out."""
    ids = events.ids

    def people(table: pa.Table | pa.RecordBatch) -> People:
        return People(ids.keys(_cast_ids(table.column(0), ids.type).drop_null()))

    with _about(option):
        table = load(source, events.engine, PEOPLE, events.settings.encoding)
        if isinstance(table, pa.Table):
            pieces = [people(batch).keys for batch in table.to_batches()]
            whole = People(np.concatenate([np.empty(0, np.int64), *pieces]))
            return Blocks.tasks(events.engine, [whole], lambda block: [(0, block)])
    first = table.toDF(*map(str, range(len(table.columns)))).select("0")
    return Blocks.scan(events.engine, first, lambda batches: ((0, people(b)) for b in batches))


def read_pairs(
    engine: Engine, source: Any, id_type: pa.DataType, option: str, encoding: str = "utf-8"
) -> DataFrame:
    """`node_a`, `node_b`, and then the other columns under their own names."""

    def with_ids(table: pa.Table | pa.RecordBatch, names: list[str]) -> pa.Table:
        a, b = (_cast_ids(table.column(at), id_type) for at in (0, 1))
        both = pc.and_(a.is_valid(), b.is_valid())
        return pa.table([a, b, *table.columns[2:]], names=names).filter(both)

    with _about(option):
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
    return frame.mapInArrow(cast, schema)


def read_attributes(
    engine: Engine, source: Any, id_type: pa.DataType, option: str, encoding: str = "utf-8"
) -> pa.Table:
    """`node`, each person once, and then columns of text in which a blank is null."""
    with _about(option):
        table = _collected(engine, load(source, engine, ATTRIBUTES, encoding))
        names = ["node", *distinct_names(["", *table.column_names[1:]])[1:]]
        categories = [_labels(column) for column in table.columns[1:]]
        ids = _cast_ids(table.column(0), id_type)
        keys = [str(at) for at in range(len(names))]
        table = pa.table([ids, *categories], names=keys).filter(ids.is_valid())
        table = table.group_by(keys, use_threads=False).aggregate([]).select(keys)
        if twice := len(table) - pc.count_distinct(table.column(0)).as_py():
            raise InputError(
                f"It lists people more than once with different values ({twice:,} rows)."
            )
    return table.rename_columns(names).combine_chunks()


def read_periods(events: Events, source: Any, option: str) -> pa.Table:
    """`start` and `end` in Unix microseconds, and `label`. Times are read as the events' are."""
    settings = events.settings
    with _about(option):
        table = _collected(events.engine, load(source, events.engine, PERIODS, settings.encoding))
        # A table that `tiewise persistence` wrote has the period's number first.
        if {"start", "end"} <= set(names := [name.lower() for name in table.column_names]):
            table = table.select([names.index(n) for n in ("start", "end", "label") if n in names])
        edges = [values.simplified(table.column(at)) for at in (0, 1)]
        if edges[0].type != edges[1].type:
            edges = [values.as_text(edge) for edge in edges]
        start, end = np.split(_period_times(pa.concat_arrays(edges), events), 2)
    labels = (
        _labels(table.column(2)) if table.num_columns > 2 else pa.nulls(len(table), pa.string())
    )
    return pa.table({"start": start, "end": end, "label": labels})


def _period_times(edges: pa.Array, events: Events) -> Any:
    settings = events.settings
    are_numbers = values.matches(values.printable(edges), values.NUMBER).all()
    # The events' options speak of their own spelling, which the periods need not share.
    for unset in ({}, {"time_format": None, "time_unit": None}):
        own = settings.model_copy(update=unset if are_numbers else unset | {"time_unit": None})
        reading = times.find_reading(edges, "time", own, "the periods")
        time, order = times.parse_times(edges, reading)
        if not order.settle("The table"):
            time, _ = times.parse_times(edges, reading._replace(day_first=False))
        if (time != times.UNREADABLE).all():
            return time
    at = int(np.argmin(time))
    raise InputError(
        f"{values.printable(edges)[at].as_py() or ''!r} in period {at % (len(edges) // 2) + 1} is "
        "not a time. Write it like '2024-05-01 10:30', or as the events' times are written."
    )


def load(
    source: Any, engine: Engine, shape: Shape, encoding: str = "utf-8"
) -> pa.Table | DataFrame:
    """Files and Python objects as an Arrow table; what Spark holds stays there."""
    if isinstance(source, str | os.PathLike):
        found = _locate(os.fspath(source), engine)
        table = (
            _read_files(found, shape, encoding)
            if isinstance(found, _Files)
            else engine.spark.table(found)
        )
    elif hasattr(source, "sparkSession"):
        table = source
    elif isinstance(source, pd.DataFrame):
        table = arrow_table(
            source, with_index=len(source.columns) < shape.columns or shape is ATTRIBUTES
        )
    elif isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise InputError("Give a path, a table's name, a DataFrame or a list.")
    else:
        is_flat = isinstance(source, np.ndarray | pd.Series | pd.Index)
        frame = (
            pd.DataFrame(np.asarray(source))
            if is_flat
            else pd.DataFrame(list(source), dtype=object)
        )
        if frame.empty:
            raise InputError("The list is empty.")
        table = arrow_table(frame.rename(columns=lambda at: f"column {at + 1}"))
    if len(table.columns) < shape.columns:
        raise InputError(f"It needs {shape.described}, and has only one column.")
    if isinstance(table, pa.Table):
        return table.select(chosen_columns(table.column_names, shape))
    chosen_columns(table.columns, shape)
    return table


def _locate(name: str, engine: LazyEngine) -> _Files | str:
    """The files that `name` stands for, or the name itself if it is a catalog table's."""
    if local_path(name) is not None:
        try:
            files = list_local([name])
        except InputError:
            if may_name_table(name):
                with blaming(f"{name} is neither a file nor a table"):
                    _started(engine).spark.table(name).schema  # noqa: B018 (forces the look-up)
                return name
            if _started(engine).shares_disk:
                raise
        else:
            return _Files(without_empty_parts(files), None)
    remote = SparkFiles(_started(engine), [name])
    return _Files(without_empty_parts(sorted(remote.tokens)), remote)


def _read_files(found: _Files, shape: Shape, encoding: str) -> pa.Table:
    if sum(file.size for file in found.files) > MAX_BYTES:
        raise InputError("Its files are over the limit of 2 GiB. Give it as a catalog table.")
    contents = {}
    if found.remote:
        with blaming(found.files[0].path):
            rows = {row.token: row.content for row in found.remote.contents(found.files).collect()}
        contents = {file: rows[found.remote.tokens[file]] for file in found.files}

    def opened(file: File) -> pa.NativeFile:
        return pa.BufferReader(contents[file]) if contents else pa.OSFile(file.path)

    tables = []
    for file in found.files:
        with naming(file.path), opened(file) as start, opened(file) as whole:
            head, _ = read_head(start, file.path, encoding, _HEAD_BYTES)
            if head == PARQUET_MAGIC:
                tables.append(parquet_table(whole, lambda names: chosen_columns(names, shape)))
            else:
                tables.append(read_text(whole, file, head, shape, encoding))
    first = tables[0].schema
    if shape.only_keys:
        tables = [table.rename_columns(first.names) for table in tables]
    if any(
        table.schema.types != first.types or set(table.schema.names) != set(first.names)
        for table in tables
    ):
        raise InputError(
            f"The files beside {found.files[0].path} do not all have the same columns."
        )
    return pa.concat_tables(table.select(first.names) for table in tables)


def _cast_ids(column: pa.Array | pa.ChunkedArray, id_type: pa.DataType) -> pa.Array:
    ids, to_text = values.simplified(column), id_type == pa.string()
    if values.is_text(ids) and not to_text:
        ids = pc.replace_substring_regex(values.as_text(ids), r"^\+?0*(\d+)(?:\.0*)?$", r"\1")
    return values.parse_ids(ids, to_text)[0]


def _labels(column: pa.ChunkedArray) -> pa.Array:
    text = values.as_text(values.printable(values.simplified(column)))
    blanks = ["", "nan"] if pa.types.is_floating(column.type) else [""]
    return values.only(text, ~values.flags(pc.is_in(text, pa.array(blanks))))


def _with_decimal_points(column: pa.ChunkedArray) -> pa.Array:
    """Decimal numbers as floats, whichever their mark; any other column as it is."""
    text = values.simplified(column)
    if not values.is_text(text) or not (mark := values.find_decimal(text)):
        return text
    numbers = values.parse_numbers(text, mark)
    return (
        pa.array(numbers, from_pandas=True)
        if (np.isnan(numbers) == values.absent(text)).all()
        else text
    )


def _distributed(engine: Engine, table: pa.Table) -> DataFrame:
    if not engine.shares_disk:
        return spark_frame(engine, table)
    file = engine.scratch / f"{uuid.uuid4().hex}.parquet"
    pq.write_table(table, file, row_group_size=1 << 19)
    return engine.spark.read.parquet(*literal([str(file)]))


def _collected(engine: Engine, table: pa.Table | DataFrame) -> pa.Table:
    if isinstance(table, pa.Table):
        return table

    def send(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
        return ((DRIVER, pa.Table.from_batches([batch])) for batch in batches)

    if not (parts := Blocks.scan(engine, table, send).collect(pa.Table)):
        raise InputError("It has no rows.")
    return pa.concat_tables(parts)


def _started(engine: LazyEngine) -> Engine:
    return engine if isinstance(engine, Engine) else engine()


@contextmanager
def _about(option: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{option}: {error}") from None
