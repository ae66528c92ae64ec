"""Decide the schema of a side table, which is read by position with or without a header."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tiewise.errors import InputError
from tiewise.input.formats.header import Head, find_header
from tiewise.input.formats.schema import Dialect, FileSchema, distinct_names
from tiewise.input.values.arrays import NO_VALUE
from tiewise.input.values.numbers import NUMBER
from tiewise.input.values.roles import plain, usual_role

_KEY_NAME = re.compile(
    r"(ego|node|user|person|people|participant|subscriber|member|name|number|phone|msisdn|id)s?"
    r"(?:id|([abij12]))?|start|begin|end"
)
_ID_NAME = re.compile(r"(node|user|msisdn|id)(id|[ab12])?")
_MOST_TITLE_LINES = 12
ROW_NUMBERS = "@row numbers"


class Shape(NamedTuple):
    """What a kind of side table must have, by which its header is found."""

    keys: int
    """How many columns come first and must be filled: ids, or a period's two times."""
    columns: int
    """The fewest columns."""
    described: str
    only_keys: bool = False
    has_ids: bool = True

    def known_names(self, names: list[str]) -> int:
        return 0

    def first_row(self, head: Head) -> tuple[str, int]:
        separator = head.usual_separator
        # A lone column may hold names, or telephone numbers in groups of digits.
        is_code = re.match(r"\s*[^+(\s]*\d", head.lines[head.body[-1]])
        if separator == " " and self.columns == 1 and not is_code:
            separator = "\t"
        rows = {number: head.cells(number, separator) for number in head.body}
        usual, _ = head.usual_width(separator)
        last = [cells for cells in rows.values() if len(cells) == usual]
        last = last[len(last) // 2 :]

        def is_row(number: int) -> bool:
            cells, below = rows[number], list(head.rows(number + 1, separator))
            keys = cells[: self.keys]
            if len(keys) < self.keys or not all(keys) or head.names(number, separator)[0] == "":
                return False
            if any(_names_a_key(cell, below) for cell in keys):
                return False
            # A header that is taken for a person matches nobody, while a person must not be lost.
            return self.only_keys or not _is_heading(cells, below, last, self.keys, usual)

        opening = head.body[:_MOST_TITLE_LINES]
        # Whatever stands above an empty line and then a header is a title.
        after_gap = (number for number in opening[1:] if number - 1 not in head.lines)
        header = next((number for number in after_gap if _names_a_key(rows[number][0], last)), 0)
        candidates = (number for number in opening if number >= header and is_row(number))
        return separator, next(candidates, [*head.body, head.body[0] + 1][1])

    def rank(self, head: Head, number: int, separator: str) -> int:
        names, (usual, _) = head.names(number, separator), head.usual_width(separator)
        widest = max(map(len, head.rows(number + 1, separator)), default=len(names))
        if len(names) < usual or not all(names[1 : self.columns]):
            return 0
        return 0 if separator == " " and len(names) > widest else 1 + _names_a_key(names[0], [])


def side_schema(shape: Shape, head: Head, path: str) -> FileSchema:
    if not head.body:
        raise InputError(f"{path} is empty.")
    separator, names, line, skip = find_header(head, shape)
    rows = list(head.rows(skip, separator))
    if not names:
        widest = max(map(len, rows), default=1)
        names = [""] * (head.usual_width(separator)[0] if separator == " " else widest)
    elif _starts_with_row_numbers(names, rows, shape):
        names = [ROW_NUMBERS, *names[1:]]
    dialect = Dialect(separator, "#", len(names), shape.keys, open_ended=shape.only_keys)
    names = list(distinct_names(names))
    return FileSchema("delimited text", tuple(names), dialect=dialect, skip=skip, header_line=line)


def chosen_columns(names: Sequence[str], shape: Shape) -> list[str]:
    """Return the columns to read. Their names may show that reading by position would misread."""
    is_index = len(names) > 1 and names[0] == "Unnamed: 0" and _names_a_key(names[1], [])
    names = names[1:] if is_index or ROW_NUMBERS in names[:1] else names
    misplaced = [name for name in names[shape.keys :] if _ID_NAME.fullmatch(plain(name))]
    if misplaced and shape.has_ids and not all(_names_a_key(n, []) for n in names[: shape.keys]):
        raise InputError(
            f"It is read by position and needs {shape.described}, ids first, but its column "
            f"{misplaced[0]} comes later. Move that column, or rename it if it holds no ids."
        )
    return list(names[: shape.keys] if shape.only_keys else names)


def _starts_with_row_numbers(names: list[str], rows: list[list[str]], shape: Shape) -> bool:
    """R and pandas write their row numbers first, under no name. Ids may stand there too."""
    if names[0] or len(names) <= shape.columns:
        return False
    if _names_a_key(names[1], []):
        return True
    numbers = [int(row[0]) for row in rows if re.fullmatch(r"[0-9]{1,9}", row[0])]
    if not rows or len(set(numbers)) < len(rows):
        return False
    are_counted = numbers[0] < 2 and all(b == a + 1 for a, b in pairwise(numbers))
    return shape.keys > 1 or (are_counted and len({tuple(r[1:2]) for r in rows}) == len(rows))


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
    """Tell whether a line differs from the rows under it as a header or a title does."""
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
