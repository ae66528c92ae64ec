"""Load a side table: files, a catalog table, a Spark or pandas DataFrame, or a list."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from tiewise.engine.core import Engine
from tiewise.errors import InputError
from tiewise.input.catalog import table_fingerprint
from tiewise.input.failures import translate_query_errors
from tiewise.input.files import fingerprint, list_files, may_name_table, without_empty_parts
from tiewise.input.formats.decoder import Decoder
from tiewise.input.formats.description import Description, SchemaRules, describe
from tiewise.input.formats.schema import COMMENT, FAULT, LINE, FileSchema
from tiewise.input.formats.side_text import Shape, chosen_columns, side_schema
from tiewise.input.formats.text import UNDECODABLE, wrong_encoding
from tiewise.input.frames import arrow_table
from tiewise.input.opening import transport_for
from tiewise.input.transports import DirectTransport, Transport
from tiewise.input.values.arrays import printable
from tiewise.storage.base import local_path
from tiewise.storage.listing import File

MAX_BYTES = 2 << 30
"""The most that the driver reads of a side table's files."""

PEOPLE = Shape(1, 1, "a column of ids", only_keys=True)
PAIRS = Shape(2, 2, "two columns of ids")
ATTRIBUTES = Shape(1, 2, "a column of ids and at least one of categories")
PERIODS = Shape(2, 2, "the columns start,end and perhaps a label", has_ids=False)
_HEAD_SIZE = 1 << 20

type LazyEngine = Engine | Callable[[], Engine]


class Listed(NamedTuple):
    files: list[File]
    transport: Transport


def fingerprint_of(source: str | os.PathLike[str], engine: LazyEngine) -> str:
    found = locate(source, engine)
    if isinstance(found, Listed):
        return fingerprint(found.files)
    return table_fingerprint(_started(engine), found)


def load(
    source: Any, engine: Engine, shape: Shape, encoding: str = "utf-8"
) -> pa.Table | DataFrame:
    """Read files and Python objects into an Arrow table. What Spark holds stays there."""
    source = locate(source, engine)
    if isinstance(source, Listed):
        table = _read_files(source, shape, encoding)
    elif isinstance(source, str):
        table = engine.spark.table(source)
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
    require_columns(len(table.columns), shape)
    if isinstance(table, pa.Table):
        return table.select(chosen_columns(table.column_names, shape))
    chosen_columns(table.columns, shape)
    return table


def locate(source: Any, engine: LazyEngine) -> Any:
    """Return the files that a path stands for. A table's name or any other source stays."""
    if not isinstance(source, str | os.PathLike):
        return source
    name = os.fspath(source)
    transport: Transport = DirectTransport()
    if local_path(name) is not None:
        try:
            return Listed(without_empty_parts(list_files([name], transport.system)), transport)
        except InputError:
            if may_name_table(name):
                with translate_query_errors(f"{name} is neither a file nor a table"):
                    _started(engine).spark.table(name).schema  # noqa: B018 (forces the look-up)
                return name
            if transport.system.exists(transport.system.absolute(name)):
                raise
    transport = transport_for([name], lambda: _started(engine), is_here=False)
    with translate_query_errors(f"Cannot read {name}"):
        return Listed(without_empty_parts(list_files([name], transport.system)), transport)


def describe_file(shape: Shape, encoding: str, path: str, opened: pa.NativeFile) -> Description:
    rules = SchemaRules(encoding, "#", None, partial(side_schema, shape), lambda typed, _: typed)
    description = describe(path, opened, rules, _HEAD_SIZE)
    names = chosen_columns(description.schema.names, shape)
    if any(UNDECODABLE in name for name in names[shape.keys :]):
        raise wrong_encoding(path, encoding)
    return description


def decoder_of(schema: FileSchema, shape: Shape, encoding: str) -> Decoder:
    names = chosen_columns(schema.names, shape)
    return Decoder(schema, names, names, encoding)


def cells_of(batch: pa.RecordBatch, decoder: Decoder, path: str) -> pa.Table:
    """Return a decoded batch's chosen columns, less comments. A faulty line is an error."""
    if decoder.schema.kind == "Parquet":
        return pa.table(batch.select(decoder.columns))
    if (fault := batch[FAULT][0].as_py()) not in (None, COMMENT):
        raise InputError(f"{path}, line {batch[LINE][0]}: {fault}.")
    cells = pa.table({name: printable(batch[name]) for name in decoder.columns})
    return cells[:0] if fault else cells


def require_columns(count: int, shape: Shape) -> None:
    if count < shape.columns:
        raise InputError(f"It needs {shape.described}, and has only one column.")


def require_alike(kinds: Iterable[Iterable[tuple[str, pa.DataType]]], first: File) -> None:
    """`kinds` are each file's columns, as names with types."""
    if len(set(map(frozenset, kinds))) > 1:
        raise InputError(f"The files beside {first.path} do not all have the same columns.")


@contextmanager
def naming_option(option: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def _read_files(found: Listed, shape: Shape, encoding: str) -> pa.Table:
    if sum(file.size for file in found.files) > MAX_BYTES:
        raise InputError("Its files are over the limit of 2 GiB. Give it as a catalog table.")
    tables = found.transport.peek(found.files, partial(_read_file, shape, encoding), in_full=True)
    first = tables[0].schema
    if shape.only_keys:
        tables = [table.rename_columns(first.names) for table in tables]
    require_alike(
        (zip(t.schema.names, t.schema.types, strict=True) for t in tables), found.files[0]
    )
    return pa.concat_tables(table.select(first.names) for table in tables)


def _read_file(shape: Shape, encoding: str, path: str, opened: pa.NativeFile) -> pa.Table:
    schema = describe_file(shape, encoding, path, opened).schema
    decoder = decoder_of(schema, shape, encoding)
    names, batches = list(decoder.columns), list(decoder.file(0, path, opened))
    if schema.kind == "Parquet":
        none = pa.RecordBatch.from_pylist([], pa.schema(decoder.stored))
        batches = batches or [decoder.batch(0, path, none)]
        return pa.concat_tables(cells_of(batch, decoder, path) for batch in batches)
    parts = [
        cells.append_column(LINE, batch[LINE])
        for batch in batches
        if len(cells := cells_of(batch, decoder, path))
    ]
    if not parts:
        raise InputError(f"{path} has no rows.")
    table = pa.concat_tables(parts)
    # A spreadsheet may end every line with a separator.
    while len(names) > shape.columns and names[-1] == f"column {schema.names.index(names[-1]) + 1}":
        if pc.any(pc.not_equal(table[names[-1]], "")).as_py():
            break
        names.pop()
    return (table if shape.only_keys else table.sort_by(LINE)).select(names)


def _started(engine: LazyEngine) -> Engine:
    return engine if isinstance(engine, Engine) else engine()
