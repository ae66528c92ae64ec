"""A side table in a text file: read by position, with or without a header."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tiewise.errors import InputError
from tiewise.events.layout import Head, Layout, distinct_names, json_layout, with_line_breaks
from tiewise.events.lines import Dialect
from tiewise.events.raw import text_raws
from tiewise.events.roles import plain, usual_role
from tiewise.events.values import NO_VALUE, NUMBER
from tiewise.input.files import File, decompressed

_KEY_NAME = re.compile(
    r"(ego|node|user|person|people|participant|subscriber|member|name|number|phone|msisdn|id)s?"
    r"(?:id|([abij12]))?|start|begin|end"
)
_ID_NAME = re.compile(r"(node|user|msisdn|id)(id|[ab12])?")
_MOST_TITLE_LINES = 12


class Shape(NamedTuple):
    """What a kind of side table must have."""

    keys: int
    """How many columns come first and must be filled: ids, or a period's two times."""
    columns: int
    """The fewest columns."""
    described: str
    only_keys: bool = False
    has_ids: bool = True


def read_text(
    opened: pa.NativeFile, file: File, head_text: bytes, shape: Shape, encoding: str
) -> pa.Table:
    head = Head(head_text, "#")
    if not head.body:
        raise InputError(f"{file.path} is empty.")
    layout = json_layout(head, file.path) or _layout(head, file.path, shape)
    names = chosen_columns(layout.names, shape)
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
    while table.num_columns > shape.columns and _is_padding(table, table.num_columns - 1):
        table = table.remove_column(table.num_columns - 1)
    return table if shape.only_keys else table.take(pc.sort_indices(pa.concat_arrays(lines)))


def chosen_columns(names: Sequence[str], shape: Shape) -> list[str]:
    """The columns to read. Their names may show that reading them by position would misread."""
    # pandas writes its row numbers first, under no name.
    if len(names) > 1 and names[0] in ("column 1", "Unnamed: 0") and _names_a_key(names[1], []):
        names = names[1:]
    misplaced = [name for name in names[shape.keys :] if _ID_NAME.fullmatch(plain(name))]
    if misplaced and shape.has_ids and not all(_names_a_key(n, []) for n in names[: shape.keys]):
        raise InputError(
            f"It is read by position and needs {shape.described}, ids first, but its column "
            f"{misplaced[0]} comes later. Move that column, or rename it if it holds no ids."
        )
    return list(names[: shape.keys] if shape.only_keys else names)


def _is_padding(table: pa.Table, at: int) -> bool:
    """A spreadsheet may end every line with a separator."""
    is_filled = pc.any(pc.not_equal(table.column(at), "")).as_py()
    return table.column_names[at] == f"column {at + 1}" and not is_filled


def _layout(head: Head, path: str, shape: Shape) -> Layout:
    separator = head.usual_separator
    # A lone column may hold names, or telephone numbers in groups of digits.
    is_code = re.match(r"\s*[^+(\s]*\d", head.lines[head.body[-1]])
    if separator == " " and shape.columns == 1 and not is_code:
        separator = "\t"
    rows = {number: head.cells(number, separator) for number in head.body}
    usual, _ = head.usual_width(separator)
    last = [cells for cells in rows.values() if len(cells) == usual]
    last = last[len(last) // 2 :]

    def is_row(number: int) -> bool:
        cells = rows[number]
        if len(cells) < shape.keys or not all(cells[: shape.keys]):
            return False
        if any(
            _names_a_key(cell, [row for at, row in rows.items() if at > number])
            for cell in cells[: shape.keys]
        ):
            return False
        # A header that is taken for a person matches nobody, while a person must not be lost.
        below = [other for at, other in rows.items() if at > number]
        return shape.only_keys or not _is_heading(cells, below, last, shape.keys, usual)

    opening = head.body[:_MOST_TITLE_LINES]
    # Whatever stands above an empty line and then a header is a title.
    titled = [n for n in opening[1:] if n - 1 not in head.lines and _names_a_key(rows[n][0], last)]
    opening = [number for number in opening if number >= min(titled, default=0)]
    first = next(filter(is_row, opening), head.body[min(1, len(rows) - 1)])
    above = [head.header(number, separator) for number in head.lines if number < first]
    widest = max(len(cells) for number, cells in rows.items() if number >= first)
    headers = [cells for cells in above if len(cells) >= usual and all(cells[1 : shape.columns])]
    if separator == " ":
        headers = [cells for cells in headers if len(cells) <= widest]
    named = [cells for cells in headers if _names_a_key(cells[0], [])]
    names = (named or headers or [[""] * usual])[-1]
    if not headers and separator != " ":
        names = [""] * widest
    dialect = Dialect(separator, "#", len(names), shape.keys, open_ended=shape.only_keys)
    skip = first if is_row(first) or len(rows) > 1 else first + 1
    dialect = with_line_breaks(dialect, head.text, skip, path)
    return Layout("delimited text", distinct_names(names), dialect=dialect, skip=skip)


def _names_a_key(cell: str, below: Sequence[list[str]]) -> bool:
    """`user1` heads a column, unless it is one of user1, user2 and user3."""
    if not (name := _KEY_NAME.fullmatch(plain(cell))):
        return len(cell) > 2 and usual_role(cell) is not None
    return not name[2] or not any(
        plain(other).startswith(name[1]) for row in below for other in row[:2]
    )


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
