"""Rows as a file holds them, before any value has a meaning."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tiewise.events.layout import Layout, text_layout
from tiewise.events.lines import chunks, find_filler, split_delimited, split_json, split_lines
from tiewise.events.values import simplified
from tiewise.input.files import File, naming
from tiewise.input.settings import ReadSettings

SAMPLE_ROWS = 20_000
PANDAS_INDEX = "__index_level_"
"""How the name starts of a column in which pandas stored its row numbers."""
_BATCH_ROWS = 1 << 17
_USUAL_COMPRESSION = 4


class Raw(NamedTuple):
    """A batch of rows from one file."""

    file: str
    size: int
    columns: dict[str, pa.Array]
    lines: pa.Array | None = None
    """Each row as it is written, in a text file."""
    numbers: pa.Array | None = None
    """Each row's line in the file, where that is known."""
    fault: str | None = None
    """Why these lines could not be split into columns."""
    comments: int = 0


class Sample(NamedTuple):
    """The first rows of some input that has one layout."""

    layout: Layout
    where: str
    raws: list[Raw]
    files: list[File]
    rows: int
    """About how many rows all of it has."""
    is_whole: bool = False

    def column(self, name: str) -> pa.Array:
        parts = [raw.columns[name] for raw in self.raws if name in raw.columns]
        if len({part.type for part in parts}) != 1:
            parts = [pa.array([], pa.string()), *(part.cast(pa.string()) for part in parts)]
        return pa.concat_arrays(parts)


def text_raws(
    stream: pa.NativeFile,
    file: File,
    layout: Layout,
    wanted: Collection[str],
    encoding: str,
    first_line: int | None = 1,
) -> Iterator[Raw]:
    """`first_line` is None for a stream that starts somewhere below the header."""
    dialect = layout.dialect
    assert dialect is not None
    schema = pa.schema(
        (n, t) for n, t in zip(layout.names, layout.types, strict=False) if n in wanted
    )
    next_line = first_line or layout.skip + 1
    with naming(file.path):
        for chunk in chunks(stream, encoding, file.path, multiline=dialect.multiline):
            lines, numbers = split_lines(chunk, file.path, dialect.multiline)
            numbers += next_line
            next_line += chunk.count(b"\n") if dialect.multiline else len(lines)
            blank, commented = find_filler(lines, dialect.separator, dialect.comment)
            below = numbers > layout.skip
            if comments := int((commented & below).sum()):
                yield Raw(file.path, 0, {}, comments=comments)
            if not (is_row := below & ~blank & ~commented).all():
                lines, numbers = lines.filter(pa.array(is_row)), numbers[is_row]
            if not len(lines):
                continue
            if layout.types:
                split = split_json(lines, schema)
            else:
                split = split_delimited(lines, dialect, layout.names, wanted)
            for rows, columns, fault in split:
                if len(rows):
                    yield Raw(
                        file.path,
                        len(rows),
                        {} if fault else columns | constants(file, layout, wanted, len(rows)),
                        lines if len(rows) == len(lines) else lines.take(rows),
                        pa.array(numbers[rows]) if first_line else None,
                        fault,
                    )


def parquet_raws(
    source: pa.NativeFile | str,
    file: File,
    layout: Layout,
    wanted: Collection[str],
    row_groups: Sequence[int] | None = None,
    batch_rows: int = _BATCH_ROWS,
) -> Iterator[Raw]:
    with naming(file.path), open_parquet(source) as parquet:
        types = stored_types(parquet)
        names = [name for name in layout.names if name in wanted]
        for batch in parquet.iter_batches(batch_rows, row_groups, names, use_threads=False):
            columns = _columns_of(batch, types)
            yield Raw(file.path, len(batch), columns | constants(file, layout, wanted, len(batch)))


def parquet_table(source: pa.NativeFile, choose: Callable[[list[str]], list[str]]) -> pa.Table:
    """All the rows of the columns that `choose` picks."""
    with open_parquet(source) as parquet:
        types = stored_types(parquet)
        return pa.table(_columns_of(parquet.read(choose(list(types))), types))


def stored_types(parquet: pq.ParquetFile) -> dict[str, pa.DataType]:
    """Spark's INT96 timestamps are instants, though Arrow gives them no zone."""
    stored = map(parquet.schema.column, range(len(parquet.schema)))
    int96 = {column.name for column in stored if column.physical_type == "INT96"}
    return {
        field.name: pa.timestamp("us", "UTC") if field.name in int96 else field.type
        for field in parquet.schema_arrow
        if not field.name.startswith(PANDAS_INDEX)
    }


def open_parquet(source: pa.NativeFile | str) -> pq.ParquetFile:
    """A row group of any size is read a little at a time."""
    return pq.ParquetFile(
        source, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )


def constants(
    file: File, layout: Layout, wanted: Collection[str], size: int
) -> dict[str, pa.Array]:
    return {
        name: pa.repeat(value, size)
        for name, value in file.constants.items()
        if name in wanted and name not in layout.names
    }


def every_column(layout: Layout) -> set[str]:
    return {*layout.names, *layout.partitions, *layout.roles.values()}


def sample_text(heads: Iterable[tuple[File, bytes, bool]], settings: ReadSettings) -> list[Sample]:
    """Group text files by layout, from their heads and whether each is the whole file."""
    samples: dict[Layout, Sample] = {}
    for file, text, whole in heads:
        layout = text_layout(text, file, settings)
        sample = samples.setdefault(layout, Sample(layout, file.path, [], [], 0, True))
        sample.files.append(file)
        if has_room := sum(raw.size for raw in sample.raws) < SAMPLE_ROWS:
            raws = text_raws(pa.BufferReader(text), file, layout, every_column(layout), "utf-8")
            sample.raws.extend(raw for raw in raws if whole or not _is_cut(raw, text))
        is_packed = file.path.lower().endswith((".gz", ".bz2", ".zst"))
        heads_in_file = (
            1 if whole else file.size * (_USUAL_COMPRESSION if is_packed else 1) / len(text)
        )
        rows = int(np.ceil(text.count(b"\n") * max(heads_in_file, 1)))
        samples[layout] = sample._replace(
            rows=sample.rows + rows, is_whole=sample.is_whole and whole and has_room
        )
    return list(samples.values())


def head_size(files: int) -> int:
    """How much of each file is read to judge it."""
    return 1 << 20 if files <= 16 else 1 << 16


def _columns_of(
    batch: pa.RecordBatch | pa.Table, types: dict[str, pa.DataType]
) -> dict[str, pa.Array]:
    columns = {name: simplified(batch[name]) for name in batch.schema.names}
    return {
        name: array.view(types[name]) if pa.types.is_timestamp(types[name]) else array
        for name, array in columns.items()
    }


def _is_cut(raw: Raw, head: bytes) -> bool:
    """Whether this is only the start of a value with line breaks, in which the head ends."""
    return bool(raw.fault and raw.lines and head.endswith(raw.lines[0].as_py().encode()))
