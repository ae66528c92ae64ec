"""Carry columns between pandas, Arrow and Spark without changing what they mean."""

from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from tiewise.input.values.arrays import simplified

_SHIPPED_ROWS = 100_000


def arrow_table(frame: pd.DataFrame, with_index: bool = True) -> pa.Table:
    """Convert to the types that Parquet and Spark both have. A named index becomes a column."""
    if with_index and any(n is not None and n not in frame.columns for n in frame.index.names):
        frame = frame.reset_index()
    columns = [_arrow_column(frame.iloc[:, at]) for at in range(frame.shape[1])]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def spark_frame(spark: SparkSession, table: pa.Table) -> DataFrame:
    """Convert to a DataFrame. Spark's own conversion would read times in the session's zone."""
    schema, batches = table.schema, table.combine_chunks().to_batches(_SHIPPED_ROWS)
    shipped = pa.table(
        {"batch": pa.array([b.serialize().to_pybytes() for b in batches], pa.binary())}
    )

    def unpack(rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for value in (value for some in rows for value in some["batch"]):
            yield pa.ipc.read_record_batch(pa.py_buffer(value.as_py()), schema)

    return spark.createDataFrame(shipped).mapInArrow(unpack, spark_fields(schema))


def numbered(frame: DataFrame) -> DataFrame:
    """Name the columns by position, since `mapInArrow` fails on a name such as `cell.id`."""
    return frame.toDF(*map(str, range(len(frame.columns))))


def portable(kind: pa.DataType) -> pa.DataType:
    """Return the nearest type that Spark has."""
    if pa.types.is_dictionary(kind):
        return portable(kind.value_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(portable(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, portable(field.type)) for field in kind])
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    if pa.types.is_duration(kind):
        return pa.duration("us")
    if pa.types.is_unsigned_integer(kind):
        return pa.decimal128(20, 0) if kind == pa.uint64() else pa.int64()
    is_textual = kind in (pa.large_string(), pa.string_view(), pa.null()) or pa.types.is_time(kind)
    return pa.string() if is_textual else kind


def spark_fields(schema: pa.Schema) -> StructType:
    """Convert a schema, in which a time with no zone stays one."""
    return StructType(
        [StructField(f.name, from_arrow_type(f.type, prefer_timestamp_ntz=True)) for f in schema]
    )


def _arrow_column(series: pd.Series) -> pa.Array:
    try:
        values = simplified(pa.array(series, from_pandas=True))
    except pa.ArrowException, OverflowError:
        # The values are of mixed types, or integers past 64 bits.
        return pa.array(series.astype(str).where(series.notna()), pa.string(), from_pandas=True)
    too_wide = values.type == pa.uint64() and (pc.max(values).as_py() or 0) >= 2**63
    kind = pa.int64() if values.type == pa.uint64() and not too_wide else portable(values.type)
    return values.cast(pa.string() if too_wide else kind, safe=False)
