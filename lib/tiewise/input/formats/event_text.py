"""Decide the schema of delimited text that holds events, by its header or by position."""

import re
from typing import NamedTuple

from tiewise.errors import InputError
from tiewise.input.formats.header import SPACED_TIME, Head, find_header
from tiewise.input.formats.schema import Dialect, FileSchema, too_few_columns
from tiewise.input.formats.systems import adjusted_columns, is_undirected, weight_position
from tiewise.input.settings import SKIP, Columns, ReadSettings
from tiewise.input.values.numbers import NUMBER
from tiewise.input.values.roles import POSITION, header_score, usual_role

_TIME_LIKE = re.compile(r"^[+-]?[\d.,]+([eE][+-]?\d+)?$|\d+\W\w+\W+\d+|\d:\d\d|^\d{8}\D\d{4}")
_PEOPLE = ("source", "target", "served", "other")


class _ByName(NamedTuple):
    columns: Columns | None
    path: str

    def known_names(self, names: list[str]) -> int:
        return header_score(names, self.columns)

    def first_row(self, head: Head) -> tuple[str, int]:
        """Take the first line of the usual width for a header, so that an error can list it."""
        separator = head.usual_separator
        width, _ = head.usual_width(separator)
        if width < 2:
            raise InputError(
                f"{self.path} has one column, and events need three. If something other than a "
                "comma, semicolon, tab, bar or space separates its fields, give --separator."
            )
        number = next(n for n in head.body if len(head.cells(n, separator)) == width)
        if any(map(_TIME_LIKE.search, head.cells(number, separator))):
            raise InputError(
                f"{self.path} has no header, and the order of columns is never guessed. Give it "
                "with --columns, as in --columns source,target,time, or name a --format."
            )
        return separator, number + 1

    def rank(self, head: Head, number: int, separator: str) -> int:
        return 1


class _ByPosition(NamedTuple):
    positions: dict[str, list[int]]
    """The columns that each role is read from."""

    @property
    def needed(self) -> int:
        return 1 + max(at for role in (*_PEOPLE, "time") for at in self.positions.get(role, [0]))

    def known_names(self, names: list[str]) -> int:
        return 0

    def first_row(self, head: Head) -> tuple[str, int]:
        when, needed = self.positions["time"], self.needed

        def rows(separator: str) -> list[int]:
            split = ((number, head.cells(number, separator)) for number in head.body)
            long = ((number, cells) for number, cells in split if len(cells) >= needed)
            return [n for n, cells in long if any(_TIME_LIKE.search(cells[at]) for at in when)]

        def merit(separator: str) -> tuple[bool, bool, int]:
            found = len(rows(separator))
            # Spaces also cut at tabs and after commas, so they must do clearly better.
            return found > 0, separator != " " and found >= 0.9 * len(rows(" ")), found

        separator = max(head.separators, key=merit)
        if not rows(separator):
            separator = head.usual_separator
        first = (rows(separator) or head.body)[0]
        people = [at for role in _PEOPLE for at in self.positions.get(role, [])]
        for number in head.body[: head.body.index(first)]:
            # A first row whose time is spoilt is a row to reject, not a header to pass over.
            cells = head.cells(number, separator)
            may_be = len(cells) >= needed and not usual_role(cells[when[0]])
            if may_be and all(re.fullmatch(r"\+?[\da-f]*\d[\da-f]*", cells[at]) for at in people):
                return separator, number
        return separator, first

    def rank(self, head: Head, number: int, separator: str) -> int:
        names = head.names(number, separator)
        return len(names) >= self.needed and (number in head.body or header_score(names, None) > 2)


def event_schema(
    head: Head, partitions: tuple[str, ...], settings: ReadSettings, path: str
) -> FileSchema:
    if not head.body and not any(header_score(head.names(n, ","), None) > 2 for n in head.lines):
        raise InputError(f"{path} holds only comments. If those lines are rows, give --comment ''.")
    undirected = is_undirected(head, settings, path)
    columns = adjusted_columns(head, settings, path)
    positions = _positions(columns)
    by_position = "time" in positions and bool(head.body)
    expected = _ByPosition(positions) if by_position else _ByName(columns, path)
    separator, names, line, skip = find_header(head, expected)
    if isinstance(expected, _ByPosition):
        widest = max(map(len, head.rows(skip, separator)), default=0)
        for role in (*_PEOPLE, "time"):
            if (at := max(positions.get(role, [0]))) >= widest:
                raise too_few_columns(path, widest, role, at)
        width = max(head.usual_width(separator)[0], *(max(at) + 1 for at in positions.values()))
        names = [*names, *[""] * width][:width]
    own = tuple(key for key in partitions if key not in names)
    schema = FileSchema("delimited text", tuple(names), partitions=own).with_roles(columns, path)
    if (weight := weight_position(head, settings)) is not None:
        schema = schema._replace(roles=schema.roles | {"weight": schema.names[weight]})
    dialect = Dialect(separator, settings.comment, len(names), open_ended=by_position)
    schema = schema._replace(dialect=dialect, skip=skip, header_line=line, undirected=undirected)
    schema = _with_values_seen(schema, dialect, head)
    titles = sum(number < schema.skip and number + 1 != line for number in head.body)
    return schema._replace(titles=titles)


def _positions(columns: Columns | None) -> dict[str, list[int]]:
    if isinstance(columns, tuple):
        return {role: [at] for at, role in enumerate(columns) if role != SKIP}
    found = {role: re.findall(POSITION, text) for role, text in (columns or {}).items()}
    return {role: list(map(int, digits)) for role, digits in found.items() if digits}


def _with_values_seen(schema: FileSchema, dialect: Dialect, head: Head) -> FileSchema:
    """Add what the first row shows: how long a row must be, and how its time is written."""
    roles = schema.roles

    def places(*columns: str) -> list[int]:
        return [schema.names.index(n) for n in schema.inputs_of(columns) if n in schema.names]

    sides = [roles["direction"]] if "served" in roles else []
    needed = places(roles["time"], *schema.people, *sides) or [0]
    when = next(iter(places(roles["time"])), None)
    dialect = dialect._replace(shortest=max(needed) + 1, time_at=when)
    if when is None or "time" in schema.expressions:
        return schema._replace(dialect=dialect)
    for number in head.body:
        cells = head.cells(number, dialect.separator)
        is_whole = len(cells) > max(needed) and all(cells[at] for at in needed)
        if not is_whole or not _TIME_LIKE.search(cells[when]):
            continue
        if number < schema.skip and len(cells) != dialect.width:
            continue
        if dialect.separator == " " and " " not in cells[when]:
            # The time of day may have a column of its own, which then has no role.
            is_apart = len(cells) <= dialect.width and when + 1 not in places(*roles.values())
            is_spaced = bool(SPACED_TIME.match(" ".join(cells[when:])))
            spaced_time = is_spaced and (dialect.open_ended or not is_apart)
            dialect = dialect._replace(spaced_time=spaced_time)
        digits = max(len(cells[when].split(".")[0]), 11) if re.match(NUMBER, cells[when]) else 0
        # Sorting a file leaves its header among the rows, which are not a title for that.
        schema = schema._replace(time_digits=digits, skip=min(schema.skip, number))
        break
    return schema._replace(dialect=dialect)
