"""How a file is laid out, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa

from tiewise.errors import InputError
from tiewise.events.lines import Dialect, chunks, json_object, split_delimited, split_lines
from tiewise.events.roles import assign, expressions, header_score, usual_role
from tiewise.events.values import NUMBER, SPREADSHEET_ERRORS
from tiewise.input.files import PARQUET_MAGIC, File, decompressed, naming
from tiewise.input.settings import SKIP, ReadSettings

SEPARATORS = "\t;|, "
_LINES_JUDGED = 100
_JSON_START = re.compile(r'\s*(\[?\s*\{\s*("|$)|\[\s*$)')
_TIME_LIKE = re.compile(r"^[+-]?[\d.,]+([eE][+-]?\d+)?$|\d+\W\w+\W+\d+|\d:\d\d|^\d{8}\D\d{4}")
_CLOCK_LIKE = re.compile(r"\d+[-/.]\d+[-/.]\d+ \d\d?:\d\d\S*( [AP]M)?|(19|20)\d{6} \d{4}(\d\d)?")


class Layout(NamedTuple):
    """Files with equal layouts are read alike."""

    kind: str
    """delimited text, JSON Lines, Parquet or table."""
    names: tuple[str, ...]
    partitions: tuple[str, ...] = ()
    role_columns: tuple[tuple[str, str], ...] = ()
    """Empty until the columns that SQL expressions make have been added."""
    types: tuple[pa.DataType, ...] = ()
    dialect: Dialect | None = None
    skip: int = 0
    """The lines above the first row: titles, comments and the header."""
    has_header: bool = True
    titles: int = 0
    """How many of the lines above the first row are neither comments nor the header."""
    time_digits: int = 0
    """Keeps apart files whose times are numbers in different units, or dates."""

    @property
    def roles(self) -> dict[str, str]:
        return dict(self.role_columns)

    def with_roles(self, settings: ReadSettings, where: str) -> Layout:
        """Names that repeat are told apart here, once they have had the chance to clash."""
        needs_sql = expressions(settings.columns, self.names)
        unique = distinct_names(self.names)
        if isinstance(settings.columns, tuple):
            self = self._replace(names=unique)
        roles = {} if needs_sql else assign(self.names, self.partitions, settings, where)
        return self._replace(names=unique, role_columns=tuple(roles.items()))


class Head:
    """The first lines of a text file, split by any separator on demand."""

    def __init__(self, text: bytes, comment: str, separator: str | None = None) -> None:
        self.text = text
        self.marks = tuple(comment)
        self.lines: dict[int, str] = {}
        self.body: list[int] = []
        """The lines that are not comments."""
        for number, line in enumerate(text.decode().split("\n")):
            if re.fullmatch(r'"?sep=."?', line) and number == 0:
                separator = separator or line.strip('"')[-1]
            elif line.strip(SEPARATORS + '"'):
                self.lines[number] = line
                is_marked = line.lstrip(" ").startswith(self.marks)
                if not is_marked or line.startswith(SPREADSHEET_ERRORS):
                    self.body.append(number)
            if len(self.body) == _LINES_JUDGED:
                break
        self.separators = separator or SEPARATORS

    def cells(self, number: int, separator: str) -> list[str]:
        line = self.lines[number]
        if number not in self.body:
            line = line.lstrip(" " + "".join(self.marks))
        if separator == " ":
            line = line.replace("\t", " ").strip()
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            cells = [line]
        return [cell.strip() for cell in cells]

    def header(self, number: int, separator: str) -> list[str]:
        cells = self.cells(number, separator)
        if separator != " ":
            return cells
        # `Duration (min)` is one name.
        return re.sub(r"\n(?=[(\[])", " ", "\n".join(cells)).split("\n")

    @cached_property
    def usual_separator(self) -> str:
        """The one that cuts the most lines into equally many fields; spaces as a last resort."""

        def merit(separator: str) -> tuple[bool, bool, int]:
            width, lines = self.usual_width(separator)
            return width > 1 and 2 * lines >= len(self.body), separator != " ", lines * (width > 1)

        return max(self.separators, key=merit)

    def usual_width(self, separator: str) -> tuple[int, int]:
        """The commonest number of fields, and how many lines have it."""
        widths = Counter(len(self.cells(number, separator)) for number in self.body)
        return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def read_head(file: pa.NativeFile, path: str, encoding: str, size: int) -> tuple[bytes, bool]:
    """The first lines as UTF-8, and whether they are the whole file."""
    with naming(path):
        start = file.read(512)
        file.seek(0)
        if start.startswith(PARQUET_MAGIC):
            return PARQUET_MAGIC, False
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise InputError(
                f"{path} is a workbook or a zip archive. Save it as CSV, or unpack it."
            )
        if start.startswith((b"ORC", b"Obj\x01")) and b"\0" in start:
            raise InputError(f"{path} is ORC or Avro. Read it through the catalog, with --table.")
        if path.lower().endswith(".parquet"):
            raise InputError(f"{path} is damaged, or is not a Parquet file.")
        reader = chunks(decompressed(file), encoding, path, size)
        text = next(reader, b"")
        if text.count(b"\0") > len(text) / 3:
            raise UnicodeDecodeError(encoding, b"", 0, 0, "")
        return text, next(reader, None) is None


def text_layout(text: bytes, file: File, settings: ReadSettings) -> Layout:
    head = Head(text, settings.comment, settings.separator)
    if not head.lines:
        raise InputError(f"{file.path} is empty.")
    if as_json := json_layout(head, file.path):
        layout = as_json
    elif isinstance(settings.columns, tuple):
        layout = _by_position(head, settings.columns, settings.comment)
    else:
        layout = _by_header(head, file, settings)
    partitions = tuple(key for key in file.partition if key not in layout.names)
    layout = layout._replace(partitions=partitions).with_roles(settings, file.path)
    return _with_values_seen(layout, head, file.path)


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    counts = Counter(name.lower() for name in names)
    return tuple(
        name if name and counts[name.lower()] == 1 else f"{name or 'column'} {position}"
        for position, name in enumerate(names, 1)
    )


def with_line_breaks(dialect: Dialect, text: bytes, skip: int, path: str) -> Dialect:
    """Values span lines if reading them so mends quotes that are otherwise unclosed."""
    if b'"' not in text:
        return dialect

    def faults(multiline: bool) -> int:
        lines, numbers = split_lines(text, path, multiline)
        # The head may end inside a value.
        lines = lines.filter(pa.array(numbers >= skip))[: -1 if multiline else None]
        split = split_delimited(lines, dialect, ["first"], ["first"])
        return sum(len(fields.rows) for fields in split if fields.fault)

    odd = sum(line.count(b'"') % 2 for line in text.split(b"\n")[skip:])
    return dialect._replace(multiline=odd > 1 and faults(True) <= faults(False) - odd + 1)


def _by_header(head: Head, file: File, settings: ReadSettings) -> Layout:
    def candidates() -> Iterator[tuple[bool, int, int, str]]:
        for number in head.lines:
            for separator in head.separators:
                names = head.header(number, separator)
                score = header_score(names, settings.columns)
                if score >= 2 and not any(re.fullmatch(r"[\d:./ -]{5,}", n) for n in names):
                    below = [n for n in head.body if n > number]
                    fits = not below or any(_fits(head, n, separator, len(names)) for n in below)
                    fits = fits or _has_row_numbers(head, number, separator)
                    if fits or number in head.body:
                        yield fits, score, number, separator
                    if fits and score >= 3:
                        return

    best = max(candidates(), key=lambda candidate: candidate[:2], default=None)
    number, separator = best[2:] if best else _unrecognised_header(head, file.path)
    names = [""] * _has_row_numbers(head, number, separator) + head.header(number, separator)
    shortest = len(names)
    while not names[shortest - 1]:
        shortest -= 1
    dialect = Dialect(separator, settings.comment, len(names), shortest)
    return Layout("delimited text", tuple(names), dialect=dialect, skip=number + 1)


def _fits(head: Head, number: int, separator: str, width: int) -> bool:
    cells = head.cells(number, separator)
    spaced = separator == " " and _CLOCK_LIKE.search(" ".join(cells))
    return width in (len(cells), len(cells) - spaced[0].count(" ") if spaced else None)


def _has_row_numbers(head: Head, header: int, separator: str) -> bool:
    """R's write.table numbers the rows, and leaves that column out of the header."""
    width = len(head.header(header, separator))
    rows = [head.cells(number, separator) for number in head.body if number > header]
    numbered = all(row[:1] == [str(n)] and len(row) == width + 1 for n, row in enumerate(rows, 1))
    is_stamp = separator == " " and any(_fits(head, n, " ", width) for n in head.body[-1:])
    return len(rows) > 2 and numbered and any(row[-1] for row in rows) and not is_stamp


def _unrecognised_header(head: Head, path: str) -> tuple[int, str]:
    separator = head.usual_separator
    width, _ = head.usual_width(separator)
    if not head.body:
        raise InputError(f"{path} holds only comments.")
    number = next(n for n in head.body if len(head.cells(n, separator)) == width)
    if width < 2:
        raise InputError(
            f"{path} has one column, and events need three. If something other than a comma, "
            "semicolon, tab, bar or space separates its fields, give it with --separator."
        )
    if any(_TIME_LIKE.search(cell) for cell in head.cells(number, separator)):
        raise InputError(
            f"{path} has no header, and the order of columns is never guessed. Give it with "
            "--columns, as in --columns source,target,time, or name a preset with --format."
        )
    return number, separator


def _by_position(head: Head, roles: tuple[str, ...], comment: str) -> Layout:
    needed = max(at for at, role in enumerate(roles, 1) if role not in (SKIP, "duration"))
    when = roles.index("time")

    def rows(separator: str) -> list[int]:
        split = ((number, head.cells(number, separator)) for number in head.body)
        return [n for n, cells in split if len(cells) >= needed and _TIME_LIKE.search(cells[when])]

    def merit(separator: str) -> tuple[bool, bool, int]:
        found = len(rows(separator))
        # Spaces also cut at tabs and after commas, so they must do clearly better to be chosen.
        return found > 0, separator != " " and found >= 0.9 * len(rows(" ")), found

    separator = max(head.separators, key=merit)
    if not rows(separator):
        separator = head.usual_separator
    first = (rows(separator) or head.body or [0])[0]
    people = [
        at for at, role in enumerate(roles) if role in ("source", "target", "served", "other")
    ]
    for number in head.body:
        # A first row whose time is spoilt is a row to reject, not a header to pass over.
        cells = head.cells(number, separator)
        if number < first and len(cells) >= needed and not usual_role(cells[when]):
            first = (
                number
                if all(re.fullmatch(r"\+?[\da-f]*\d[\da-f]*", cells[at]) for at in people)
                else first
            )
    width = head.usual_width(separator)[0] or len(roles)
    above = [number for number in head.lines if number < first]
    names = head.header(above[-1], separator) if above else []
    has_header = len(names) >= needed and (above[-1] in head.body or header_score(names, None) > 2)
    if not has_header:
        names = []
    width = max(width, len(roles) if separator == " " and width >= needed else 0)
    names = [*names, *(f"column {at + 1}" for at in range(len(names), width))][:width]
    shortest = needed if separator == " " else max(at for at, r in enumerate(roles, 1) if r != SKIP)
    dialect = Dialect(separator, comment, width, shortest, open_ended=True)
    skip = above[-1] + 1 if above else 0
    return Layout("delimited text", tuple(names), dialect=dialect, skip=skip, has_header=has_header)


def _with_values_seen(layout: Layout, head: Head, path: str) -> Layout:
    """What the first rows add to the header."""
    dialect, roles = layout.dialect, layout.roles
    if dialect is None or layout.kind != "delimited text":
        return layout
    if roles.get("time") in layout.names:
        when = layout.names.index(roles["time"])
        used = [at for at, name in enumerate(layout.names) if name in roles.values()]
        needed = [at for at in used if layout.names[at] != roles.get("duration")]
        for number in head.body:
            cells = head.cells(number, dialect.separator)
            whole = len(cells) > max(needed) and all(cells[at] for at in needed)
            if not whole or not _TIME_LIKE.search(cells[when]):
                continue
            if number < layout.skip and len(cells) != dialect.width:
                continue
            if dialect.separator == " ":
                stamp = _CLOCK_LIKE.match(" ".join(cells[when:]))
                spaced = stamp and " " not in cells[when] and len(cells) > max(used) + 1
                if stamp and not dialect.open_ended:
                    spaced = spaced and len(cells) > dialect.width
                # An empty last value leaves no trace between spaces.
                dialect = dialect._replace(spaced_time=bool(spaced), shortest=max(needed) + 1)
                if max(used) < dialect.width - 1 and not dialect.open_ended:
                    dialect = dialect._replace(shortest=dialect.width)
            digits = max(len(cells[when].split(".")[0]), 11) if re.match(NUMBER, cells[when]) else 0
            # Sorting a file leaves its header among the rows, which are not a title for that.
            layout = layout._replace(time_digits=digits, skip=min(layout.skip, number))
            break
    above = sum(number < layout.skip for number in head.body)
    titles = max(above - layout.has_header, 0)
    return layout._replace(
        dialect=with_line_breaks(dialect, head.text, layout.skip, path), titles=titles
    )


def json_layout(head: Head, path: str) -> Layout | None:
    """None unless the file starts as JSON does."""
    if not any(_JSON_START.match(head.lines[number]) for number in head.body[:3]):
        return None
    seen: dict[str, set[type]] = {}
    lines = head.text.decode().split("\n")
    for item in filter(None, map(json_object, lines)):
        for key, value in item.items():
            too_wide = type(value) is int and abs(value) >= 2**63
            seen.setdefault(key, set()).add(str if too_wide else type(value))
    if not seen:
        raise InputError(f"{path} is not JSON Lines, which has one whole object on each line.")
    # Texts have no duration, and the first lines may all be texts.
    if {usual_role(key) for key in seen} & {"time", "duration"} == {"time"}:
        seen["duration"] = set()
    types: dict[frozenset[type], pa.DataType] = {
        frozenset([int]): pa.int64(),
        frozenset([float]): pa.float64(),
        frozenset([int, float]): pa.float64(),
        frozenset([bool]): pa.bool_(),
    }
    found = {
        key: types.get(frozenset(kinds - {type(None)}), pa.string())
        for key, kinds in seen.items()
        if not kinds & {dict, list}
    }
    for key, kinds in seen.items():
        if usual_role(key) == "duration" and kinds <= {int, type(None)}:
            found[key] = pa.float64()
    dialect = Dialect(" ", "".join(head.marks), len(found), 0)
    return Layout("JSON Lines", tuple(found), types=tuple(found.values()), dialect=dialect)
