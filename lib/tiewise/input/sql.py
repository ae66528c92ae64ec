"""Apply --where, and the SQL in --columns, to rows that are already decoded."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql

from tiewise.input.failures import translate_query_errors
from tiewise.input.formats.decoder import Decoder
from tiewise.input.formats.schema import FAULT, FILE, LINE, ROW, FileSchema
from tiewise.input.frames import portable
from tiewise.input.partitions import Partition
from tiewise.input.settings import ReadSettings
from tiewise.input.values.arrays import flags, only, printable
from tiewise.input.values.ids import is_list, joined_lists
from tiewise.input.values.roles import by_name, made_by_sql, mentioned, quoted
from tiewise.storage.listing import session_setting

_PARTITION_TYPES = {
    "int": r"-?\d{1,9}",
    "bigint": r"-?\d{1,18}",
    "double": r"-?\d{1,15}(\.\d+)?",
    "date": r"\d{4}-\d\d-\d\d",
    "timestamp": r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?)?",
}
_TOKEN = re.compile(r"""(?i)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|[()]|--|/\*|\w+""")


@contextmanager
def running_sql(spark: SparkSession, settings: ReadSettings, has_sql: bool) -> Iterator[None]:
    """Wrap a Spark job on the input. SQL reads times with no offset in the session's zone."""
    with ExitStack() as stack:
        if has_sql:
            zone = settings.input_timezone or settings.timezone
            stack.enter_context(session_setting(spark, "spark.sql.session.timeZone", zone))
        what = "Cannot use --where or --columns" if has_sql else "Cannot read the input"
        stack.enter_context(translate_query_errors(what))
        yield


def with_sql(
    frame: DataFrame, schema: FileSchema, condition: str | None, types: Mapping[str, str]
) -> DataFrame:
    """Add a column for each expression, and keep the rows that pass `condition`.

    The condition sees the columns in `types` cast to those. One that `frame` lacks is null.
    """
    is_text = FAULT in frame.columns
    for role, text in schema.expressions.items():
        with translate_query_errors(f"--columns {role}={text}"):
            value = sql.expr(text)
            value = sql.when(sql.col(quoted(FAULT)).isNull(), value) if is_text else value
            frame = frame.withColumn(made_by_sql(role), value)
            frame.schema  # noqa: B018 (Spark Connect analyses only when asked)
    if not condition:
        return frame
    own = frame.columns
    views = {
        name: f"try_cast({quoted(name) if name in own else 'NULL'} AS {kind})"
        for name, kind in types.items()
    }
    if is_text and (name := schema.roles.get("duration")) in schema.names:
        views[name] = f"try_cast(replace({quoted(name)}, ',', '.') AS double)"
    originals = {f"@original {at}": name for at, name in enumerate(views) if name in own}
    with translate_query_errors(f"--where {condition}"):
        frame = _with_columns(frame, {key: sql.col(quoted(n)) for key, n in originals.items()})
        frame = _with_columns(frame, {name: sql.expr(view) for name, view in views.items()})
        passes = sql.expr(by_name(condition, schema.names))
        # A line that could not be split stays, to be counted.
        frame = frame.filter(sql.col(quoted(FAULT)).isNotNull() | passes if is_text else passes)
        frame = _with_columns(frame, {n: sql.col(quoted(key)) for key, n in originals.items()})
        frame.schema  # noqa: B018
    return frame.drop(*(name for name in frame.columns if name not in own))


def schema_for_sql(decoder: Decoder) -> pa.Schema:
    """SQL sees the columns of text files as text, and those of Parquet with their own types."""
    is_parquet = decoder.schema.kind == "Parquet"
    types = dict.fromkeys(decoder.columns, pa.string())
    for name, kind in decoder.stored.items():
        if is_parquet and (name in decoder.used or not pa.types.is_nested(kind)):
            types[name] = portable(kind)
    origin = {} if is_parquet else {LINE: pa.int64(), ROW: pa.string(), FAULT: pa.string()}
    return pa.schema(types | {FILE: pa.int32()} | origin)


def batch_for_sql(schema: pa.Schema, batch: pa.RecordBatch) -> pa.RecordBatch:
    def converted(values: pa.Array, kind: pa.DataType) -> pa.Array:
        if pa.types.is_nested(values.type) and kind == pa.string():
            return joined_lists(values) if is_list(values.type) else printable(values)
        values = values.cast(kind, safe=False)
        is_cell = kind == pa.string() and FAULT in schema.names
        return only(values, ~flags(pc.equal(values, ""))) if is_cell else values

    return pa.record_batch([converted(batch[f.name], f.type) for f in schema], schema=schema)


def partition_types(partitions: Sequence[Partition], infer: bool) -> dict[str, str]:
    """Return the type in which --where sees each partition column, as Spark would infer it."""
    types = {}
    for key in dict.fromkeys(key for partition in partitions for key in partition):
        values = {partition.get(key) for partition in partitions} - {None} if infer else {""}
        fitting = (
            kind
            for kind, pattern in _PARTITION_TYPES.items()
            if all(re.fullmatch(pattern, value or "") for value in values)
        )
        types[key] = next(fitting, "string")
    return types


def may_pass(
    spark: SparkSession, partitions: Sequence[Partition], condition: str, types: Mapping[str, str]
) -> list[bool]:
    """Tell which partitions pass those terms of `condition` that speak only of their keys."""
    keys = mentioned(condition, list(types))
    # A file with no such folder may have the column itself.
    rows = [tuple(p[key] for key in keys) if set(keys) <= p.keys() else None for p in partitions]
    if not keys or not (distinct := list(set(rows) - {None})):
        return [True] * len(partitions)
    frame = spark.createDataFrame([(list(row or ()),) for row in distinct], "`@` array<string>")
    typed = (f"try_cast(`@`[{at}] AS {types[key]}) AS {quoted(key)}" for at, key in enumerate(keys))
    frame = frame.selectExpr("`@`", *typed)
    for term in _terms(condition):
        with suppress(AnalysisException):
            if (
                mentioned(term, keys)
                and not re.search(r"(?i)rand", term)
                and frame.filter(term).schema
            ):
                frame = frame.filter(term)
    passed = {None, *(tuple(row[0]) for row in frame.coalesce(1).collect())}
    return [row in passed for row in rows]


def _terms(condition: str) -> list[str]:
    """Cut a condition at each AND that joins whole terms."""
    terms, start, depth, in_between = [], 0, 0, False
    for token in _TOKEN.finditer(condition):
        word = token[0].lower()
        depth += (word in ("(", "case")) - (word == ")" or (word == "end" and depth > 0))
        if word in ("--", "/*") or (word == "or" and not depth):
            return [condition]
        if not depth and word == "and" and not in_between:
            terms.append(condition[start : token.start()])
            start = token.end()
        if not depth and word in ("between", "and"):
            in_between = word == "between"
    return [*terms, condition[start:]]


def _with_columns(frame: DataFrame, columns: dict[str, Column]) -> DataFrame:
    """Spark Connect refuses to add no columns."""
    return frame.withColumns(columns) if columns else frame
