"""Parquet files as Spark DataFrames, including those that Spark's own reader refuses."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from tiewise.engine.blocks import Blocks
from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.events.layout import Layout
from tiewise.events.raw import open_parquet, parquet_raws, stored_types
from tiewise.events.spark_files import TOKEN, SparkFiles, opened_contents, token
from tiewise.input.files import File, naming
from tiewise.storage.base import literal

# pandas writes times in nanoseconds, and files of different origins may differ in their types.
_REFUSED = "Illegal Parquet type|CANNOT_MERGE"


class _Schema(NamedTuple):
    token: int
    fields: tuple[tuple[str, pa.DataType], ...]


def parquet_frames(
    files: Sequence[File], listed: SparkFiles
) -> Iterator[tuple[DataFrame, list[File]]]:
    """Each frame has its files' columns and partitions, and the token of each row's file."""
    by_root: dict[tuple[str, tuple[str, ...]], list[File]] = defaultdict(list)
    for file in files:
        root = re.split(r"/\w+=[^/]*/", file.path)[0] if file.partition else ""
        by_root[root, tuple(file.partition)].append(file)
    for (root, _), group in by_root.items():
        reader = listed.engine.spark.read.option("mergeSchema", True)
        if root:
            reader = reader.option("basePath", root)
        try:
            frame = reader.parquet(*literal(file.path for file in group)).withColumn(TOKEN, token())
            frame.schema  # noqa: B018 (Spark Connect analyses only when asked)
        except Exception as error:
            if not re.search(_REFUSED, str(error)):
                raise
            yield from _read_by_arrow(group, listed)
        else:
            yield frame, group


def portable(kind: pa.DataType) -> pa.DataType:
    """The nearest type that Spark has."""
    if pa.types.is_dictionary(kind):
        return portable(kind.value_type)
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    if pa.types.is_duration(kind):
        return pa.duration("us")
    if pa.types.is_unsigned_integer(kind):
        return pa.decimal128(20, 0) if kind == pa.uint64() else pa.int64()
    is_textual = kind in (pa.large_string(), pa.string_view(), pa.null()) or pa.types.is_time(kind)
    return pa.string() if is_textual else kind


def spark_fields(schema: pa.Schema) -> StructType:
    """A time with no zone stays one."""
    return StructType(
        [StructField(f.name, from_arrow_type(f.type, prefer_timestamp_ntz=True)) for f in schema]
    )


def _read_by_arrow(files: list[File], listed: SparkFiles) -> Iterator[tuple[DataFrame, list[File]]]:
    by_token = {listed.tokens[file]: file for file in files}

    def schemas(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
        for key, content in opened_contents(batches):
            with naming(by_token[key].path), open_parquet(content) as parquet:
                types = stored_types(parquet).items()
            fields = (
                (name, portable(kind)) for name, kind in types if not pa.types.is_nested(kind)
            )
            yield DRIVER, _Schema(key, tuple(fields))

    alike: dict[tuple[tuple[str, pa.DataType], ...], list[File]] = defaultdict(list)
    for key, fields in Blocks.scan(listed.engine, listed.contents(files), schemas).collect(_Schema):
        alike[fields].append(by_token[key])
    for fields, group in sorted(alike.items(), key=lambda item: min(item[1])):
        yield _frame_of(sorted(group), dict(fields), listed), sorted(group)


def _frame_of(files: list[File], types: dict[str, pa.DataType], listed: SparkFiles) -> DataFrame:
    by_token, layout = (
        {listed.tokens[file]: file for file in files},
        Layout("Parquet", tuple(types)),
    )
    types = dict.fromkeys(files[0].partition, pa.string()) | types
    schema = pa.schema([*types.items(), (TOKEN, pa.int64())])

    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for key, content in opened_contents(batches):
            for raw in parquet_raws(content, by_token[key], layout, types):
                columns = (raw.columns[name].cast(kind, safe=False) for name, kind in types.items())
                yield pa.record_batch([*columns, pa.repeat(key, raw.size)], schema=schema)

    return listed.contents(files).mapInArrow(read, spark_fields(schema))
