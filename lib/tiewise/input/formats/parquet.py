"""Read Parquet files with Arrow, and give what Spark read of them the same types."""

from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from tiewise.errors import InputError
from tiewise.input.formats.schema import FileSchema

MAGIC = b"PAR1"
BATCH_ROWS = 1 << 17

_PANDAS_INDEX = "__index_level_"


def open_parquet(source: pa.NativeFile) -> pq.ParquetFile:
    """Open a file so that a row group of any size is read a little at a time."""
    return pq.ParquetFile(
        source, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )


def parquet_schema(parquet: pq.ParquetFile, path: str) -> FileSchema:
    fields = [field for field in parquet.schema_arrow if not field.name.startswith(_PANDAS_INDEX)]
    if len({field.name for field in fields}) < len(fields):
        raise InputError(f"{path} has two columns of one name.")
    # Spark's INT96 timestamps are instants, though Arrow gives them no zone.
    stored = map(parquet.schema.column, range(len(parquet.schema)))
    int96 = {column.path for column in stored if column.physical_type == "INT96"}
    types = (pa.timestamp("us", "UTC") if f.name in int96 else f.type for f in fields)
    return FileSchema("Parquet", tuple(field.name for field in fields), tuple(types))


def share_of(parquet: pq.ParquetFile, names: Collection[str]) -> float:
    """Estimate how much of a file's bytes some columns take."""
    if not parquet.num_row_groups:
        return 1
    group = parquet.metadata.row_group(0)
    columns = [group.column(at) for at in range(group.num_columns)]
    chosen = sum(c.total_compressed_size for c in columns if c.path_in_schema in names)
    return float(chosen / max(sum(column.total_compressed_size for column in columns), 1))


def read_batches(
    source: pa.NativeFile, names: Sequence[str], row_groups: Sequence[int] | None, rows: int
) -> Iterator[pa.RecordBatch]:
    with open_parquet(source) as parquet:
        yield from parquet.iter_batches(rows, row_groups, list(names), use_threads=False)


def as_stored(kind: pa.DataType) -> pa.DataType:
    """Return the type in which Spark's reader can carry a column without interpreting it."""
    is_length = pa.types.is_duration(kind) or pa.types.is_time(kind)
    if is_length or (pa.types.is_timestamp(kind) and kind.unit == "ns"):
        return pa.int64() if kind.bit_width == 64 else pa.int32()
    return kind


def restored(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """Undo `as_stored`, and give an INT96 timestamp its zone."""
    if not pa.types.is_temporal(kind) or values.type == kind:
        return values
    return values.cast(kind)
