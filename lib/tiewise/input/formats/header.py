"""Find the separator, the header and the first row of delimited text, for any kind of table."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Protocol

from tiewise.input.values.arrays import SPREADSHEET_ERRORS

SEPARATORS = "\t;|, "
SPACED_TIME = re.compile(r"\d+[-/.]\d+[-/.]\d+ \d\d?:\d\d\S*( [AP]M)?|(19|20)\d{6} \d{4}(\d\d)?")

_LINES_JUDGED = 100
_MOST_COMMENTS_JUDGED = 2000


class Head:
    """The first lines of a text file, split by any separator on demand. Lines count from 0."""

    def __init__(self, text: str, comment: str, separator: str | None = None) -> None:
        self.comment = comment
        self.lines: dict[int, str] = {}
        self.body: list[int] = []
        """The lines that are not comments."""
        self._cells: dict[tuple[int, str], list[str]] = {}
        for number, line in enumerate(text.split("\n")):
            if number == 0 and re.fullmatch(r'"?sep=[\t -!#-/:-@\[-`{-~]"?', line):
                separator = separator or line.strip('"')[-1]
            elif line.strip(SEPARATORS + '"'):
                is_marked = line.lstrip(" ").startswith(tuple(comment))
                if not is_marked or line.startswith(SPREADSHEET_ERRORS):
                    self.body.append(number)
                elif len(self.lines) > _MOST_COMMENTS_JUDGED:
                    continue
                self.lines[number] = line
            if len(self.body) == _LINES_JUDGED:
                break
        self.separators = separator or SEPARATORS

    def cells(self, number: int, separator: str) -> list[str]:
        if (known := self._cells.get((number, separator))) is not None:
            return known
        line = self.lines[number]
        if number not in self.body:
            line = line.lstrip(" " + self.comment)
        if separator == " ":
            line = line.replace("\t", " ").strip()
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            cells = [line]
        return self._cells.setdefault((number, separator), [c.strip() for c in cells] or [""])

    def names(self, number: int, separator: str) -> list[str]:
        """Read a line as a header, in which `Duration (min)` is one name."""
        cells = self.cells(number, separator)
        if separator == " ":
            cells = re.sub(r"\n(?=[(\[])", " ", "\n".join(cells)).split("\n")
        return [""] * self._has_row_numbers(number, separator, len(cells)) + cells

    def rows(self, first: int, separator: str) -> Iterator[list[str]]:
        return (self.cells(number, separator) for number in self.body if number >= first)

    @cached_property
    def usual_separator(self) -> str:
        """The one that cuts the most lines into equally many fields; spaces are a last resort."""

        def merit(separator: str) -> tuple[bool, bool, int]:
            width, lines = self.usual_width(separator)
            return width > 1 and 2 * lines >= len(self.body), separator != " ", lines * (width > 1)

        return max(self.separators, key=merit)

    def usual_width(self, separator: str) -> tuple[int, int]:
        """Return the commonest number of fields, and how many lines have it."""
        widths = Counter(map(len, self.rows(0, separator)))
        return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))

    def _has_row_numbers(self, header: int, separator: str, width: int) -> bool:
        """R's write.table numbers the rows, and leaves that column out of the header."""
        if width < 2 and not self.lines[header].startswith('"'):
            return False
        rows = []
        for number, row in enumerate(self.rows(header + 1, separator), 1):
            if row[0] != str(number) or len(row) != width + 1:
                return False
            rows.append(row)
        return (
            len(rows) > 2 and any(row[-1] for row in rows) and not _fits(rows[-1], separator, width)
        )


class Header(NamedTuple):
    separator: str
    names: list[str]
    """These are none if the table has no header."""
    line: int
    """The header's line, from 1, or 0 if there is none."""
    skip: int
    """The number of lines above the first row."""


class Expected(Protocol):
    """What a kind of table is expected to hold, by which its header is told from other lines."""

    def known_names(self, names: list[str]) -> int:
        """Count the names that show a line to be the header, wherever that line is."""

    def first_row(self, head: Head) -> tuple[str, int]:
        """Find the separator and the first row by their values, where no names are known."""

    def rank(self, head: Head, number: int, separator: str) -> int:
        """Say how well a line above the first row would do as the header, or 0 if not at all."""


def find_header(head: Head, expected: Expected) -> Header:
    if named := max(_named_headers(head, expected), key=lambda found: found[:2], default=None):
        *_, number, separator = named
        return Header(separator, head.names(number, separator), number + 1, number + 1)
    separator, first = expected.first_row(head)
    above = [number for number in head.lines if number < first]
    rank, number = max(((expected.rank(head, n, separator), n) for n in above), default=(0, 0))
    skip = above[-1] + 1 if above else first
    if not rank:
        return Header(separator, [], 0, skip)
    return Header(separator, head.names(number, separator), number + 1, skip)


def _named_headers(head: Head, expected: Expected) -> Iterator[tuple[bool, int, int, str]]:
    """Yield lines with known names: whether the rows below fit, the names, line and separator."""
    for number, line in head.lines.items():
        for separator in head.separators:
            if separator not in line and separator != " ":
                continue
            names = head.names(number, separator)
            known = expected.known_names(names)
            if known >= 2 and not any(re.fullmatch(r"[\d:./ -]{5,}", name) for name in names):
                below = head.rows(number + 1, separator)
                fits = number >= max(head.body, default=0)
                fits = fits or any(_fits(row, separator, len(names)) for row in below)
                if fits or number in head.body:
                    yield fits, known, number, separator
                if fits and known >= 3:
                    return


def _fits(cells: list[str], separator: str, width: int) -> bool:
    spaced = separator == " " and SPACED_TIME.search(" ".join(cells))
    return width in (len(cells), len(cells) - spaced[0].count(" ") if spaced else None)
