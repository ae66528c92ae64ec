"""A side table in a text file: read by position, with or without a header."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tiewise.errors import InputError
from tiewise.events.files import File, decompressed
from tiewise.events.layout import Head, Layout, distinct_names, json_layout, with_line_breaks
from tiewise.events.lines import Dialect
from tiewise.events.raw import text_raws
from tiewise.events.roles import plain, usual_role
from tiewise.events.values import NO_VALUE, NUMBER

_KEY_NAME = re.compile(
    r"(ego|node|user|person|people|participant|subscriber|member|name|number|phone|msisdn|id)s?"
    r"(id|[abij12])?|start|begin|end"
)
_MOST_TITLE_LINES = 12


class Shape(NamedTuple):
    """What a kind of side table must have."""

    keys: int
    """How many columns come first and must be filled: ids, or a period's two times."""
    columns: int
    """The fewest columns."""
    described: str
    only_keys: bool = False


def read_text(
    opened: pa.NativeFile, file: File, head_text: bytes, shape: Shape, encoding: str
) -> pa.Table:
    head = Head(head_text, "#")
    if not head.body:
        raise InputError(f"{file.path} is empty.")
    layout = json_layout(head, file.path) or _layout(head, file.path, shape)
    names = layout.names[: shape.keys] if shape.only_keys else layout.names
    tables, lines = [], []
    for raw in text_raws(decompressed(opened), file, layout, names, encoding):
        if raw.fault and raw.numbers:
            raise InputError(f"{file.path}, line {raw.numbers[0]}: {raw.fault}.")
        if raw.size:
            tables.append(pa.table({name: raw.columns[name].cast(pa.string()) for name in names}))
            lines.append(raw.numbers)
    if not tables:
        raise InputError(f"{file.path} has no rows.")
    table = pa.concat_tables(tables)
    return table if shape.only_keys else table.take(pc.sort_indices(pa.concat_arrays(lines)))


def _layout(head: Head, path: str, shape: Shape) -> Layout:
    separator = head.usual_separator
    # A lone column may hold names, or telephone numbers in groups of digits.
    is_code = re.match(r"\s*[^+(\s]*\d", head.lines[head.body[-1]])
    if separator == " " and shape.columns == 1 and not is_code:
        separator = "\t"
    rows = {number: head.cells(number, separator) for number in head.body}
    usual, _ = head.usual_width(separator)
    last = list(rows.values())[len(rows) // 2 :]

    def is_row(number: int) -> bool:
        cells = rows[number]
        if len(cells) < shape.keys or not all(cells[: shape.keys]):
            return False
        if any(map(_names_a_key, cells[: shape.keys])):
            return False
        # A header that is taken for a person matches nobody, while a person must not be lost.
        below = [other for at, other in rows.items() if at > number]
        return shape.only_keys or not _is_heading(cells, below, last, shape.keys, usual)

    first = next(filter(is_row, head.body[:_MOST_TITLE_LINES]), head.body[min(1, len(rows) - 1)])
    above = [head.header(number, separator) for number in head.lines if number < first]
    widest = max(len(cells) for number, cells in rows.items() if number >= first)
    headers = [cells for cells in above if len(cells) >= usual and all(cells[1 : shape.columns])]
    if separator == " ":
        headers = [cells for cells in headers if len(cells) <= widest]
    named = [cells for cells in headers if _names_a_key(cells[0])]
    names = (named or headers or [[""] * usual])[-1]
    if not headers and separator != " ":
        names = [""] * widest
    dialect = Dialect(separator, "#", len(names), shape.keys, open_ended=shape.only_keys)
    skip = first if is_row(first) or len(rows) > 1 else first + 1
    dialect = with_line_breaks(dialect, head.text, skip, path)
    return Layout("delimited text", distinct_names(names), dialect=dialect, skip=skip)


def _names_a_key(cell: str) -> bool:
    return bool(_KEY_NAME.fullmatch(plain(cell)) or (len(cell) > 1 and usual_role(cell)))


def _is_heading(
    cells: list[str], below: Sequence[list[str]], last: Sequence[list[str]], keys: int, width: int
) -> bool:
    """Whether a line differs from the rows under it as a header or a title does."""
    if not below:
        return False
    for at, cell in enumerate(cells):
        column = [row[at] for row in last if at < len(row) and row[at].lower() not in NO_VALUE]
        kinds = {_kind(value) for value in column}
        is_filled = cell.lower() not in NO_VALUE
        if at < keys and kinds and "word" not in kinds and _kind(cell) not in kinds:
            if _kind(cell) == "word" or kinds == {"number"}:
                return True
        elif at < keys and "word" not in kinds:
            if at == keys - 1:
                return len(cells) != width and " " in cells[0] and " " not in last[-1][0]
        elif at >= keys and is_filled and kinds == {"number"} and _kind(cell) != "number":
            return True
    if len(cells) < width:
        return all(len(row) == width for row in last)
    # Among names, a header's words are the only ones that do not come again.
    tallies = [Counter(row[at] for row in below if at < len(row)) for at in range(keys, len(cells))]
    repeating = [tally for tally in tallies if len(tally) * 3 <= len(below)]
    is_new = all(
        cell and cell not in tally for cell, tally in zip(cells[keys:], tallies, strict=True)
    )
    return bool(repeating) and is_new and all(_kind(cell) == "word" for cell in cells[keys:])


def _kind(cell: str) -> str:
    if re.match(NUMBER, cell.replace(",", ".")):
        return "number"
    return "code" if re.search(r"\d", cell) else "word"
