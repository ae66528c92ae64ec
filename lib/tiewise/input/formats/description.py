"""Tell what kind a file is from its first bytes, and find its schema and its size in rows."""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from tiewise.errors import InputError
from tiewise.input.failures import translate_file_errors
from tiewise.input.formats import delimited, json, parquet, text
from tiewise.input.formats.header import Head
from tiewise.input.formats.schema import FileSchema

_USUAL_COMPRESSION = 4


class Description(NamedTuple):
    """What a file's first bytes or its footer show."""

    schema: FileSchema
    rows: int
    """This is an estimate for text."""
    row_groups: tuple[int, ...] = ()
    """The rows in each of Parquet's row groups."""
    compression: str | None = None
    has_plain_lines: bool = False
    """Whether the byte 10 always ends a row, so that the text can be cut there."""
    share_used: float = 1


class SchemaRules(NamedTuple):
    """How a kind of table gets its schema. Events and side tables differ only in this."""

    encoding: str
    comment: str
    separator: str | None
    of_delimited: Callable[[Head, str], FileSchema]
    of_typed: Callable[[FileSchema, str], FileSchema]


def describe(path: str, opened: pa.NativeFile, rules: SchemaRules, head_size: int) -> Description:
    with translate_file_errors(path):
        start, size = opened.read(512), opened.size()
        if start.startswith(parquet.MAGIC):
            file = parquet.open_parquet(opened)
            groups = tuple(
                file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)
            )
            schema = parquet.parquet_schema(file, path)
            schema = rules.of_typed(schema, path) if sum(groups) else schema
            share = parquet.share_of(file, schema.inputs_of(schema.roles.values()))
            return Description(schema, sum(groups), groups, share_used=share)
        _refuse_other_formats(path, start)
        reader = text.decoded(text.decompressed(opened), rules.encoding)
        first = reader.read(head_size)
        first += reader.readline(text.MAX_LINE) if len(first) == head_size else ""
        is_whole = not reader.read(1)
    if first.count("\0") + first.count(text.UNDECODABLE) > len(first) / 3:
        raise text.wrong_encoding(path, rules.encoding)
    head = Head(first, rules.comment, rules.separator)
    if not head.lines:
        raise InputError(f"{path} is empty.")
    first_lines = [head.lines[number] for number in head.body[:3]]
    rows, has_plain_lines = first.count("\n") + 1, "\n".encode(rules.encoding) == b"\n"
    if objects := json.json_schema(first, first_lines, rules.comment, path):
        schema = rules.of_typed(objects, path)
        if schema.kind == "JSON array":
            rows, has_plain_lines = first.count("}"), False
    else:
        schema = rules.of_delimited(head, path)
        rows *= not is_whole or max(head.body, default=-1) >= schema.skip
        if '"' in first and not is_whole and schema.dialect:
            chunk = first.encode(errors="replace") + b"\n"
            lines = text.split_lines(chunk, 1, path)
            joined, complete = delimited.join_quoted_lines(chunk, lines, schema.dialect)
            has_plain_lines &= len(joined.numbers) == complete
    compression = text.compression_of(start)
    heads = (
        1 if is_whole else max(1, size * (_USUAL_COMPRESSION if compression else 1) / len(first))
    )
    return Description(schema, round(rows * heads), (), compression, has_plain_lines)


def _refuse_other_formats(path: str, start: bytes) -> None:
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or a zip archive. Save it as CSV, or unpack it.")
    if start.startswith((b"ORC", b"Obj\x01")) and b"\0" in start:
        raise InputError(f"{path} is ORC or Avro. Read it through the catalog, with --table.")
    if path.lower().endswith(".parquet"):
        raise InputError(f"{path} is damaged, or is not a Parquet file.")
