"""Split delimited text into columns with Arrow's CSV reader.

That reader takes rows of one width with sound quotes, and does not say which line a row was on.
So lines are first joined where a quoted value spans them, mended, and grouped by their width.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tiewise.input.formats.schema import Dialect
from tiewise.input.formats.text import MAX_LINE, Lines, escaped, spans
from tiewise.input.values.arrays import (
    holds_any,
    matches,
    replaced,
    simplified,
    text_buffers,
    text_bytes,
)
from tiewise.kernels.arrays import Bools, Ints

BROKEN = '"'
"""A field whose quotes make no sense is read as this."""

_INSIDE_QUOTES = r'(?:[^"]|"")*'
_QUOTED = f'"{_INSIDE_QUOTES}"'
_MOST_REPEATS = 200


class Fields(NamedTuple):
    """Some lines, with their values by column or the reason why they have none."""

    lines: Lines
    columns: dict[str, pa.Array]
    fault: str | None = None


def join_quoted_lines(chunk: bytes, lines: Lines, dialect: Dialect) -> tuple[Lines, int]:
    """Make one line of each row whose quoted values hold line breaks.

    Also returns the line at which a row starts that the chunk ends inside, or else the number of
    lines. A quote that is never closed, or that would swallow the next row, joins nothing.
    """
    offsets, data = text_buffers(lines.text)
    count = len(lines.numbers)
    quotes = np.diff(np.searchsorted(np.flatnonzero(data == ord('"')), offsets))
    if not len(odd := np.flatnonzero(quotes % 2)):
        return lines, count
    mark, field = _grammar(dialect, padded=True)
    first, last = odd, np.r_[odd[1:], count - 1]
    own, following = (lines.text.take(np.minimum(first + step, count - 1)) for step in (0, 1))
    opens = ~(look_like_rows(own, dialect) & look_like_rows(following, dialect)) | (first == last)
    opens &= offsets[last + 1] - offsets[first] <= MAX_LINE
    runs = pc.binary_join_element_wise(
        spans(chunk, offsets[np.r_[first, count - 1]]), lines.text.take(last), ""
    )
    joins = opens & matches(runs, rf"^ *{field}(?:{mark}{field})* *\n$")
    joins[-1] = opens[-1] & matches(runs[-1:], rf'^ *(?:{field}{mark})* *"{_INSIDE_QUOTES}$')[0]
    # The line that closes one row cannot also open the next.
    places = np.arange(len(joins))
    joins &= (places - np.maximum.accumulate(np.where(joins, -1, places))) % 2 == 1
    complete = int(first[-1]) if joins[-1] else count
    joins[-1] = False
    inside = np.zeros(count + 1, np.int64)
    inside[first[joins] + 1] += 1
    inside[last[joins] + 1] -= 1
    starts = np.flatnonzero(np.cumsum(inside)[:complete] == 0)
    return Lines(spans(chunk, offsets[np.r_[starts, complete]]), lines.numbers[starts]), complete


def look_like_rows(text: pa.Array, dialect: Dialect) -> Bools:
    """Find the lines that are long enough to be rows, and have a time where rows have it."""
    at = dialect.time_at
    if at is None or dialect.shortest > _MOST_REPEATS:
        return np.zeros(len(text), np.bool_)
    mark, _ = _grammar(dialect, padded=True)
    other = r"\S" if dialect.separator == " " else rf"[^{mark}\n]"
    cell = rf"(?:{_QUOTED}|{other}+)" + "?" * (dialect.separator != " ")
    time = rf' *"?(?:[+-]?\d+(?:\.\d+)?"? *|.?{other}*(?:\d[-/.:]\d|\d{{8}}){other}*|[A-Z]\w\w, .*)'
    after = max(dialect.shortest - at - 1, 0)
    return matches(
        text, rf"^ *(?:{cell}{mark}){{{at}}}{time}(?:{mark}{cell}){{{after}}}(?:{mark}|\n)"
    )


def split_fields(
    lines: Lines, dialect: Dialect, names: Sequence[str], wanted: Collection[str]
) -> Iterator[Fields]:
    text, quoted = lines.text, holds_any(lines.text, '"')
    if dialect.separator == " ":
        text = _single_spaced(text, quoted, dialect.spaced_time)
    if quoted or dialect.spaced_time:
        text, widths = _mend_quotes(text, dialect)
    else:
        offsets, data = text_buffers(text)
        marks = np.flatnonzero(data[: offsets[-1]] == ord(dialect.separator))
        widths = np.diff(np.searchsorted(marks, offsets)) + 1
    for width in np.flatnonzero(np.bincount(widths)).tolist():
        alike = widths == width
        fits = alike & (width >= dialect.shortest)
        if (extra := width - dialect.width) > 0 and not dialect.open_ended:
            empties = (
                rf'(?:{escaped(dialect.separator)} *(?:"")?){{{min(extra, _MOST_REPEATS)}}}\n$'
            )
            fits[alike] = matches(text.filter(pa.array(alike)), empties) & (extra <= _MOST_REPEATS)
        if (misfits := alike & ~fits).any():
            fault = f"it has {width} fields where {dialect.width} are expected"
            yield Fields(lines.filter(misfits), {}, fault)
        if fits.any():
            sound = text if fits.all() else text.filter(pa.array(fits))
            yield Fields(lines.filter(fits), _read_csv(sound, dialect, width, names, wanted))


def _read_csv(
    text: pa.Array, dialect: Dialect, width: int, names: Sequence[str], wanted: Collection[str]
) -> dict[str, pa.Array]:
    content = text_bytes(text)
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


def _grammar(dialect: Dialect, padded: bool) -> tuple[str, str]:
    """Return the patterns of a separator and of a sound field, perhaps with spaces around it."""
    if dialect.separator == " ":
        return r"[ \t]+" if padded else " ", rf'(?:{_QUOTED}|[^"\s]\S*)'
    mark, spaces = escaped(dialect.separator), " *" * padded
    return mark, rf'(?:{spaces}{_QUOTED}{spaces}| *(?:[^" {mark}\n][^{mark}\n]*)?)'


def _single_spaced(text: pa.Array, quoted: bool, spaced_time: bool) -> pa.Array:
    text = pc.ascii_trim_whitespace(text)
    if quoted:
        text = pc.replace_substring_regex(text, rf"({_QUOTED}|[^ \t]+)([ \t]+|$)", r"\1 ")
        text = pc.ascii_rtrim(text, " ")
    else:
        text = pc.binary_join(pc.ascii_split_whitespace(text), " ")
    if spaced_time:
        time = r"(^| )(\d+[-/.]\d+[-/.]\d+ \d\d?:\d\d\S*(?: [AP]M\b)?|\d{8} \d{4}(?:\d\d)?\b)"
        text = pc.replace_substring_regex(text, time, r'\1"\2"', max_replacements=1)
    return pc.binary_join_element_wise(text, "\n", "")


def _mend_quotes(text: pa.Array, dialect: Dialect) -> tuple[pa.Array, Ints]:
    """Take the spaces from around quotes, replace broken fields, and count each line's fields."""
    mark, field = _grammar(dialect, padded=False)
    widths = np.full(len(text), dialect.width)
    usual = rf"^{field}(?:{mark}{field}){{{min(dialect.width - 1, _MOST_REPEATS)}}}\n$"
    odd = ~matches(text, usual) | (dialect.width > _MOST_REPEATS)
    if not odd.any():
        return text, widths
    some = text.filter(pa.array(odd))
    if (broken := ~matches(some, rf"^{field}(?:{mark}{field})*\n$")).any():
        spaces, plain = " *" * (dialect.separator != " "), rf"[^{mark}\n]"
        # Only the display name is quoted in `"Vale, Ines" <ines@mill.example>`.
        name = rf'(^|{mark}) *"[^"]+" *(<[^"\s]*@)'
        mended = pc.replace_substring_regex(some.filter(pa.array(broken)), name, r"\1\2")
        # Quotes that were not doubled, as in `""Holt, Mira" <401>"`, end at a separator.
        undoubled = rf'(?:{plain}|{mark}+[^"{mark}\n])*?"{spaces}'
        any_field = rf'{spaces}({_QUOTED}){spaces}|{spaces}(")(?:{undoubled}|{plain}*)|({plain}*)'
        mended = pc.replace_substring_regex(
            mended, rf"(?:{any_field})({mark}|\n)", r"\1\2\2\2\2\3\4"
        )
        some = replaced(some, broken, mended)
        text = replaced(text, odd, some)
    bare = pc.replace_substring_regex(some, rf"(^|{mark}){_QUOTED}", r"\1")
    widths[odd] = np.asarray(pc.count_substring(bare, dialect.separator)) + 1
    return text, widths
