"""A text file as runs of whole lines, and lines as columns."""

import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from pyarrow import json as arrow_json

from tiewise.errors import InputError
from tiewise.events.values import SPREADSHEET_ERRORS, matches, simplified
from tiewise.kernels.arrays import Array, Bools, Ints

MAX_LINE = 1 << 20
"""Characters in one line."""
CHUNK = 4 << 20

_QUOTED = r'"(?:[^"]|"")*"'
_JSON_SLICE = 2048


class Dialect(NamedTuple):
    separator: str
    """A space stands for any run of spaces and tabs."""
    comment: str
    width: int
    shortest: int
    """The fewest fields a row may have."""
    open_ended: bool = False
    """Whether fields past `width` are ignored; otherwise they must be empty."""
    spaced_time: bool = False
    """A space separates fields, and also the date from the time of day."""
    multiline: bool = False
    """Quoted values hold line breaks."""


class Fields(NamedTuple):
    """Some lines of a chunk: their values by column, or why they have none."""

    rows: Ints
    columns: dict[str, pa.Array]
    fault: str | None = None


def chunks(
    stream: pa.NativeFile, encoding: str, path: str, size: int = CHUNK, multiline: bool = False
) -> Iterator[bytes]:
    """UTF-8 in which every line ends in one line feed."""
    reader = io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)
    while text := reader.read(size):
        rest = reader.readline(MAX_LINE + 1)
        unclosed = multiline and (text.count('"') + rest.count('"')) % 2
        while unclosed and len(rest) <= MAX_LINE and (line := reader.readline(MAX_LINE + 1)):
            rest += line
            unclosed ^= line.count('"') % 2
        if len(rest) > MAX_LINE:
            raise _too_long(path)
        text += rest
        yield (text if text.endswith("\n") else text + "\n").encode()


def split_lines(chunk: bytes, path: str, multiline: bool = False) -> tuple[pa.Array, Ints]:
    """The records of a chunk with their line feeds, and the line on which each starts."""
    data = np.frombuffer(chunk, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    closing = np.arange(len(ends))
    if multiline:
        closed = np.searchsorted(np.flatnonzero(data == ord('"')), ends) % 2 == 0
        closed[-1:] = True
        closing = closing[closed]
    offsets = np.r_[0, ends[closing] + 1].astype(np.int32)
    lines = pa.StringArray.from_buffers(len(closing), pa.py_buffer(offsets), pa.py_buffer(chunk))
    longest = np.diff(offsets).max(initial=0)
    if longest > MAX_LINE and pc.max(pc.utf8_length(lines)).as_py() > MAX_LINE + 1:
        raise _too_long(path)
    return lines, np.r_[0, closing + 1][:-1]


def find_filler(lines: pa.Array, separator: str, comment: str) -> tuple[Bools, Bools]:
    """Which lines hold no value at all, and which are comments."""
    offsets, data = _buffers(lines)
    starts = list(f' \t\n"\x1a{separator}{comment}'.encode())
    suspects = np.flatnonzero(np.isin(data[offsets[:-1]], starts))
    blank, commented = np.zeros((2, len(lines)), np.bool_)
    if len(suspects):
        text = lines.take(suspects)
        blank[suspects] = matches(text, rf'^(?:[\s\x1a{re.escape(separator)}]|"")*$')
        if comment:
            is_error = matches(text, f"^(?:{'|'.join(map(re.escape, SPREADSHEET_ERRORS))})")
            commented[suspects] = matches(text, f"^ *[{re.escape(comment)}]") & ~is_error
    return blank, commented


def split_delimited(
    lines: pa.Array, dialect: Dialect, names: Sequence[str], wanted: Collection[str]
) -> Iterator[Fields]:
    """Arrow's CSV reader takes rows of one width, so lines go to it grouped by their width."""
    quoted = bool((_contents(lines) == ord('"')).any())
    if dialect.separator == " ":
        lines = _single_spaced(lines, quoted, dialect.spaced_time)
    if quoted or dialect.spaced_time:
        lines, widths = _quoted_widths(lines, dialect)
    else:
        offsets, data = _buffers(lines)
        marks = np.flatnonzero(data[: offsets[-1]] == ord(dialect.separator))
        widths = np.diff(np.searchsorted(marks, offsets)) + 1
    for width in np.flatnonzero(np.bincount(widths)).tolist():
        rows = np.flatnonzero(widths == width)
        fault = f"it has {width} fields where {dialect.width} are expected"
        if width < dialect.shortest:
            yield Fields(rows, {}, fault if width else "it has an unclosed or stray quote")
            continue
        if width > dialect.width and not dialect.open_ended:
            mark = re.escape(dialect.separator)
            padded = matches(
                lines.take(rows), rf'(?:{mark} *(?:"")?){{{min(width - dialect.width, 200)}}}\n$'
            )
            padded &= width - dialect.width <= 200
            yield Fields(rows[~padded], {}, fault)
            rows = rows[padded]
        if len(rows):
            alike = lines if len(rows) == len(lines) else lines.take(rows)
            yield Fields(rows, _read_csv(alike, dialect, width, names, wanted))


def split_json(lines: pa.Array, schema: pa.Schema) -> Iterator[Fields]:
    """Arrow reads objects whose values have the expected types; the rest are read as text."""
    options = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")

    def read(first: int, count: int) -> Iterator[Fields]:
        some = lines[first : first + count]
        rows, content = np.arange(first, first + len(some)), _contents(some)
        one_block = arrow_json.ReadOptions(use_threads=False, block_size=len(content) + 1)
        try:
            table = arrow_json.read_json(pa.BufferReader(content), one_block, options)
        except pa.ArrowInvalid:
            table = None
        if table is not None and len(table) == len(rows):
            yield Fields(rows, {name: simplified(table[name]) for name in schema.names})
        elif len(rows) > _JSON_SLICE:
            for start in range(first, first + len(rows), _JSON_SLICE):
                yield from read(start, _JSON_SLICE)
        else:
            yield from _json_as_text(some, rows, schema.names)

    return read(0, len(lines))


def json_object(line: str, **options: type) -> dict[str, object] | None:
    try:
        value = json.loads(line, **options)
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def _json_as_text(lines: pa.Array, rows: Ints, names: Sequence[str]) -> Iterator[Fields]:
    def text(value: object) -> str | None:
        if isinstance(value, str):
            return value.encode(errors="backslashreplace").decode()
        return None if value is None else json.dumps(value)

    objects = [json_object(line, parse_int=str, parse_float=str) for line in lines.to_pylist()]
    whole = np.array([item is not None for item in objects])
    items = [item for item in objects if item is not None]
    yield Fields(rows[~whole], {}, "it is not a JSON object")
    columns = {name: pa.array([text(i.get(name)) for i in items], pa.string()) for name in names}
    yield Fields(rows[whole], columns)


def _read_csv(
    lines: pa.Array, dialect: Dialect, width: int, names: Sequence[str], wanted: Collection[str]
) -> dict[str, pa.Array]:
    content = _contents(lines)
    chosen = {str(position): name for position, name in enumerate(names) if name in wanted}
    table = csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(
            column_names=[str(position) for position in range(width)],
            use_threads=False,
            block_size=len(content) + 1,
        ),
        csv.ParseOptions(
            delimiter=dialect.separator, newlines_in_values=True, ignore_empty_lines=False
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(chosen, pa.string()),
            include_columns=list(chosen),
            include_missing_columns=True,
            check_utf8=False,
        ),
    )
    padding = " \t\0\xa0\ufeff"
    return {name: pc.utf8_trim(simplified(table[key]), padding) for key, name in chosen.items()}


def _single_spaced(lines: pa.Array, quoted: bool, spaced_time: bool) -> pa.Array:
    lines = pc.ascii_trim_whitespace(lines)
    if quoted:
        lines = pc.replace_substring_regex(lines, rf"({_QUOTED}|[^ \t]+)[ \t]*", r"\1 ")
        lines = pc.ascii_rtrim(lines, " ")
    else:
        lines = pc.binary_join(pc.ascii_split_whitespace(lines), " ")
    if spaced_time:
        stamp = r"(^| )(\d+[-/.]\d+[-/.]\d+ \d\d?:\d\d\S*(?: [AP]M\b)?|\d{8} \d{4}(?:\d\d)?\b)"
        lines = pc.replace_substring_regex(lines, stamp, r'\1"\2"', max_replacements=1)
    return pc.binary_join_element_wise(lines, "\n", "")


def _quoted_widths(lines: pa.Array, dialect: Dialect) -> tuple[pa.Array, Ints]:
    """The lines without spaces around their quotes, and their widths: 0 for broken quoting."""
    mark = re.escape(dialect.separator)
    field = rf'(?:{_QUOTED}| *(?:[^" {mark}\n][^{mark}\n]*)?)'
    if dialect.separator == " ":
        field = rf'(?:{_QUOTED}|[^" \n][^ \n]*)'
    widths = np.full(len(lines), dialect.width)
    odd = ~matches(lines, rf"^{field}(?:{mark}{field}){{{min(dialect.width - 1, 500)}}}\n$")
    odd |= dialect.width > 500
    if odd.any():
        some = lines.filter(odd)
        if dialect.separator != " ":
            token = rf"(?: *({_QUOTED}) *|([^{mark}\n]*))({mark}|\n)"
            some = pc.replace_substring_regex(some, token, r"\1\2\3")
        bare = pc.replace_substring_regex(some, rf"(^|{mark}){_QUOTED}", r"\1")
        counted = np.asarray(pc.count_substring(bare, dialect.separator)) + 1
        widths[odd] = counted * matches(some, rf"^{field}(?:{mark}{field})*\n$")
        lines = pc.replace_with_mask(lines, pa.array(odd), some)
    return lines, widths


def _buffers(lines: pa.Array) -> tuple[Array, Array]:
    _, offsets, data = lines.buffers()
    bounds = np.frombuffer(offsets, np.int32)[lines.offset : lines.offset + len(lines) + 1]
    return bounds, np.frombuffer(data or b"", np.uint8)


def _contents(lines: pa.Array) -> Array:
    offsets, data = _buffers(lines)
    return data[offsets[0] : offsets[-1]]


def _too_long(path: str) -> InputError:
    return InputError(
        f"{path} has a line of over {MAX_LINE:,} characters, which is the limit. Each event needs "
        "a line of its own, and each quote must be closed."
    )
