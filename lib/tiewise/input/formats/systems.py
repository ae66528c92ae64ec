"""Check what the first lines of a preset's file say, where its layout is not always the same."""

import re

from tiewise.errors import InputError
from tiewise.input.formats.header import Head
from tiewise.input.presets import PRESETS
from tiewise.input.settings import SKIP, Columns, ReadSettings
from tiewise.input.values.numbers import NUMBER
from tiewise.input.values.roles import header_score

_KONECT = re.compile(r"\s*%\s*(sym|asym|bip)\b\s*(\w*)")
_KONECT_COLUMNS = tuple(PRESETS["konect"]["columns"].split(","))
_WITHOUT_PRESET = "--columns source,target,_,time --comment %"


def adjusted_columns(head: Head, settings: ReadSettings, path: str) -> Columns | None:
    """Return the columns of the settings, or the preset's as this file has them."""
    columns = settings.columns
    usual = PRESETS[settings.format]["columns"] if settings.format else None
    if not isinstance(columns, tuple) or ",".join(columns) != usual:
        return columns
    separator = head.usual_separator
    rows = list(head.rows(0, separator))
    if settings.format == "snap":
        return _snap_columns(rows, path) or columns
    # An export from a phone system's database has a header, and an order of its own.
    if any("billsec" in map(str.lower, row) and header_score(row, None) >= 3 for row in rows):
        return None
    if settings.format == "asterisk":
        return _asterisk_columns(columns, rows)
    return columns


def is_undirected(head: Head, settings: ReadSettings, path: str) -> bool:
    """Honour KONECT's first line, which says what kind of network follows."""
    structure, _ = _konect_kind(head) if settings.format == "konect" else ("", "")
    if structure == "bip":
        raise InputError(
            f"{path} is a bipartite network: its two columns number different things, such as "
            "users and items, so its rows are not contacts between people."
        )
    return structure == "sym"


def weight_position(head: Head, settings: ReadSettings) -> int | None:
    """Return the column that must be 1, in a KONECT file whose weights count or remove edges."""
    is_preset = settings.format == "konect" and settings.columns == _KONECT_COLUMNS
    counts = _konect_kind(head)[1] in ("", "unweighted", "positive", "dynamic")
    return 2 if is_preset and counts else None


def uncounted_weights(path: str, line: str) -> InputError:
    return InputError(
        f"{path}{line} has a weight other than 1, which in KONECT counts several contacts or "
        f"removes an edge. Write a row for each contact, or give {_WITHOUT_PRESET} in place of "
        "--format to take each row as one."
    )


def _konect_kind(head: Head) -> tuple[str, str]:
    found = next(filter(None, map(_KONECT.match, head.lines.values())), None)
    return (found[1], found[2]) if found else ("", "")


def _snap_columns(rows: list[list[str]], path: str) -> Columns | None:
    """SNAP's signed networks have a rating third, and the time, if any, last."""
    rows = [row for row in rows if len(row) > 2 and re.match(NUMBER, row[2])]
    third = [float(row[2]) for row in rows]
    if not rows or max(third) >= 1e8:
        return None
    width = min(map(len, rows))
    for at in reversed(range(3, width)):
        if all(re.match(r"\d{9}|\d{4}-\d\d-\d\d", row[at]) for row in rows):
            return ("source", "target", *[SKIP] * (at - 2), "time")
    is_unordered = third != sorted(third) and (width > 3 or len(rows) >= 20)
    if max(map(abs, third)) <= 10 and (min(third) < 0 or is_unordered):
        raise InputError(
            f"The third column of {path} looks like a rating, and no later one like a time. "
            "Say where the time is, as in --columns source,target,_,time."
        )
    return None


def _asterisk_columns(usual: tuple[str, ...], rows: list[list[str]]) -> Columns:
    """After its 16 fixed fields, Master.csv has those of three options in cdr.conf.

    They are uniqueid; userfield; and peeraccount, linkedid and sequence.
    """
    columns, width = list(usual), max(map(len, rows), default=0)
    if width in (19, 20):
        columns[19], columns[width - 2] = SKIP, "call_id"
    if any(len(row) > 16 and not re.search(r"\d|^$|uniqueid", row[16]) for row in rows):
        columns[16] = SKIP
    return tuple(columns)
