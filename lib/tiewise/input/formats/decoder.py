"""The one decoder, which turns a file's bytes into batches of columns.

Every transport calls it, on the driver for a file's first rows and in tasks for the rest.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.errors import InputError
from tiewise.input.failures import translate_file_errors
from tiewise.input.formats import delimited, json, parquet, text
from tiewise.input.formats.delimited import Fields
from tiewise.input.formats.schema import COMMENT, CUT, FAULT, FILE, LINE, ROW, Dialect, FileSchema
from tiewise.input.formats.text import Lines
from tiewise.input.partitions import path_columns
from tiewise.input.values import arrays
from tiewise.input.values.roles import plain, usual_role
from tiewise.kernels.arrays import Bools

_SQL_TYPE = re.compile(r"(?i)(big|small)?int(eger)?|n?(var)?char(\(\d+\))?|uniqueidentifier|-{3,}")


@dataclass(frozen=True)
class Decoder:
    """Decodes the files of one schema. `number` is a file's place in the list of files."""

    schema: FileSchema
    columns: Sequence[str]
    used: Collection[str]
    """A stray quote or byte is a fault only in these columns."""
    encoding: str
    trusts_comments: bool = True
    """Whether a comment line stays one even if it reads as a row."""

    def file(
        self,
        number: int,
        path: str,
        opened: pa.NativeFile,
        row_groups: Sequence[int] | None = None,
        is_sample: bool = False,
    ) -> Iterator[pa.RecordBatch]:
        """Decode a whole file, or some of its row groups."""
        with translate_file_errors(path):
            if self.schema.kind == "Parquet":
                rows = parquet.BATCH_ROWS // (6 if is_sample else 1)
                for batch in parquet.read_batches(opened, list(self.stored), row_groups, rows):
                    yield self.batch(number, path, batch)
                return
            reader = text.decoded(text.decompressed(opened), self.encoding)
            read = json.array_chunks if self.schema.kind == "JSON array" else text.chunks
            chunks = read(reader, path, text.CHUNK // (4 if is_sample else 1))
            yield from self._text(number, path, chunks, at_start=True, is_piece=False)

    def piece(
        self, number: int, path: str, streams: Iterable[pa.NativeFile], at_start: bool
    ) -> Iterator[pa.RecordBatch]:
        """Decode consecutive runs of whole lines, from somewhere in a text file."""
        readers = (text.decoded(stream, self.encoding) for stream in streams)
        chunks = (chunk for reader in readers for chunk in text.chunks(reader, path, text.CHUNK))
        with translate_file_errors(path):
            yield from self._text(number, path, chunks, at_start, is_piece=True)

    def batch(self, number: int, path: str, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Decode rows of Parquet, whether Arrow or Spark took them from the file."""
        columns = {
            name: parquet.restored(arrays.simplified(batch[name]), kind)
            if name in batch.schema.names
            else pa.nulls(len(batch), pa.string())
            for name, kind in self.stored.items()
        }
        return pa.record_batch(columns | self._from_path(number, path, len(batch)))

    @cached_property
    def stored(self) -> dict[str, pa.DataType]:
        """The chosen columns that the files themselves hold, with their types."""
        types = self.schema.types or [pa.string()] * len(self.schema.names)
        return {n: t for n, t in zip(self.schema.names, types, strict=True) if n in self.columns}

    def _from_path(self, number: int, path: str, rows: int) -> dict[str, pa.Array]:
        names = [name for name in self.columns if name not in self.stored]
        values = path_columns(path) if names else {}
        columns = {name: pa.repeat(pa.scalar(values[name], pa.string()), rows) for name in names}
        return columns | {FILE: pa.array(np.full(rows, number, np.int32))}

    def _text(
        self, number: int, path: str, chunks: Iterable[bytes], at_start: bool, is_piece: bool
    ) -> Iterator[pa.RecordBatch]:
        has_lines = at_start and self.schema.kind != "JSON array"
        for lines, columns, fault in self._fields(path, chunks, at_start, is_piece):
            if rows := len(lines.numbers):
                if fault:
                    columns = {name: pa.nulls(rows, pa.string()) for name in self.stored}
                origin = {
                    LINE: pa.array(lines.numbers) if has_lines else pa.nulls(rows, pa.int64()),
                    ROW: lines.text,
                    FAULT: pa.repeat(fault, rows) if fault else pa.nulls(rows, pa.string()),
                }
                yield pa.record_batch(columns | self._from_path(number, path, rows) | origin)

    def _fields(
        self, path: str, chunks: Iterable[bytes], at_start: bool, is_piece: bool
    ) -> Iterator[Fields]:
        schema, dialect, unclosed = self.schema, self.schema.dialect, b""
        assert dialect is not None
        line = 1 if at_start else max(schema.skip, schema.header_line) + 1
        for chunk in chunks:
            chunk, unclosed = unclosed + chunk, b""
            lines = text.split_lines(chunk, line, path)
            complete = len(lines.numbers)
            if not schema.types and b'"' in chunk:
                offsets, _ = arrays.text_buffers(lines.text)
                lines, complete = delimited.join_quoted_lines(chunk, lines, dialect)
                unclosed = chunk[offsets[complete] :]
            line, is_ascii = line + complete, chunk.isascii()
            for fields in self._split(lines, dialect, path, at_start):
                if not is_ascii:
                    self._check_encoding(fields, path)
                yield fields
        if unclosed:
            lines = text.split_lines(unclosed, line, path)
            if is_piece:
                yield Fields(lines, {}, CUT)
                return
            for fields in self._split(lines, dialect, path, at_start):
                self._check_encoding(fields, path)
                yield fields

    def _split(self, lines: Lines, dialect: Dialect, path: str, at_start: bool) -> Iterator[Fields]:
        blank, commented = text.find_filler(lines.text, dialect.separator, dialect.comment)
        below = lines.numbers > self.schema.skip
        if commented.any():
            self._check_comments(lines.filter(commented & below), dialect, path, at_start)
            yield Fields(
                lines.filter(commented & (lines.numbers != self.schema.header_line)), {}, COMMENT
            )
        if not len((lines := lines.filter(below & ~blank & ~commented)).numbers):
            return
        if self.schema.types:
            yield from json.split_objects(lines, pa.schema(self.stored))
            return
        has_quotes = arrays.holds_any(lines.text, '"')
        for fields in delimited.split_fields(lines, dialect, self.schema.names, self.stored):
            if fields.fault:
                yield fields
                continue
            is_row = ~self._find_headers(fields, dialect, path)
            broken = np.zeros(len(is_row), np.bool_)
            for name in self.used if has_quotes else ():
                if name in fields.columns:
                    broken |= arrays.flags(pc.equal(fields.columns[name], delimited.BROKEN))
            if broken.any():
                yield Fields(fields.lines.filter(broken), {}, "it has an unclosed or stray quote")
            if not (kept := is_row & ~broken).all():
                columns = {name: cells.filter(kept) for name, cells in fields.columns.items()}
                fields = Fields(fields.lines.filter(kept), columns)
            yield fields

    def _find_headers(self, fields: Fields, dialect: Dialect, path: str) -> Bools:
        """Find the header where joined files repeat it, and a line of SQL types below it."""
        found = np.zeros(len(fields.lines.numbers), np.bool_)
        if dialect.time_at is None or not self.schema.header_line:
            return found
        time = fields.columns[self.schema.names[dialect.time_at]]
        offsets, data = arrays.text_buffers(time)
        starts = data.take(offsets[:-1], mode="clip") if len(data) else np.zeros(len(found))
        suspects = np.flatnonzero((starts < ord("0")) | (starts > ord("9")))
        if not len(suspects):
            return found
        suspects = suspects[arrays.matches(time.take(suspects), r"^\D+(\d{1,3}\)?)?$")]
        names = [name for name in self.used if name in fields.columns]
        cells = pa.table({name: fields.columns[name].take(suspects) for name in names})
        for row in cells.group_by(names, use_threads=False).aggregate([])[:100].to_pylist():
            is_same = all(plain(cell or "") == plain(name) for name, cell in row.items())
            if is_same or all(_SQL_TYPE.fullmatch(cell or "") for cell in row.values()):
                same = [arrays.flags(pc.equal(cells[name], cell)) for name, cell in row.items()]
                found[suspects[np.logical_and.reduce(same)]] = True
            elif all(usual_role(cell or "") for cell in row.values()):
                raise InputError(
                    f"{path} has a second header, with other columns than the first. "
                    "Give the tables as separate files, so that each is read by its own header."
                )
        return found

    def _check_comments(self, lines: Lines, dialect: Dialect, path: str, at_start: bool) -> None:
        """An id may start with the comment mark, and its rows must not be lost as comments."""
        if self.trusts_comments or not dialect.time_at:
            return
        marks, end = text.escaped(dialect.comment), text.escaped(dialect.separator)
        end += r"\t" * (dialect.separator == " ")
        has_id = ~arrays.matches(lines.text, f"^ *[{marks}]+ *[{end}]")
        if len(rows := lines.numbers[has_id & delimited.look_like_rows(lines.text, dialect)]):
            raise InputError(
                f"{path}{f', line {rows[0]},' * at_start} has a line that starts with "
                f"{dialect.comment} and reads as an event. Give --comment '' if such lines are "
                f"rows, or --comment '{dialect.comment}' if they are comments."
            )

    def _check_encoding(self, fields: Fields, path: str) -> None:
        for name, cells in fields.columns.items():
            cells = cells.flatten() if pa.types.is_list(cells.type) else cells
            matters = name in self.used and arrays.is_text(cells)
            if matters and text.UNDECODABLE.encode() in arrays.text_bytes(cells).tobytes():
                raise text.wrong_encoding(path, self.encoding)
