"""Read dates and times of day in the usual spellings, or by a pattern."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.errors import InputError
from tiewise.input.values.arrays import matches, only, try_cast
from tiewise.input.values.numbers import regex_number
from tiewise.kernels.arrays import Bools, Ints
from tiewise.settings import MICROS

UNREADABLE = np.iinfo(np.int64).min
EARLIEST, LATEST = (int(np.datetime64(year, "us").astype(np.int64)) for year in ("1000", "2500"))

_TAIL = r"\s*(?P<half>[AaPp][Mm])?\s*(?P<utc>[Zz]|UTC|GMT)?"
_OFFSET = r"(?:(?P<sign>[+-])(?P<oh>[01]?\d):?(?P<om>[0-5]\d)?)?(?: UTC| \(\w+\))?"
_SPELLINGS = (
    r"^(?P<date>\d[^:\sT]*\d|[^:]*?[A-Za-z]{3}[^:]*?\d{4})(?:(?:[Tt_]|,?\s+)(?P<h>\d\d?):(?P<m>\d\d)"
    rf"(?::(?P<s>\d\d(?:[.,]\d+)?))?{_TAIL}{_OFFSET})?$",
    r"^(?P<date>\d{8})(?:[T _-]?(?P<h>\d\d)(?P<m>\d\d)?(?P<s>\d\d(?:\.\d+)?)?"
    rf"{_TAIL}{_OFFSET})?$",
)
_DATES = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *("%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y"),
)
_DAY_AND_MONTH = (("%d", "%m"), ("%m", "%d"))
_JAVA_FIELDS = {
    **{"yyyy": "%Y", "YYYY": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "DD": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I"},
    **{"mm": "%M", "ss": "%S", "a": "%p", "EEE": "%a", "XXX": "%z", "X": "%z", "Z": "%z"},
    **{"SSS": "%f", "SSSSSS": "%f"},
}


class DateOrder(NamedTuple):
    """What dates such as 13/06/2019 show of the order of day and month.

    Each field holds the marks (`/`, `.` or `-`) of the dates that can be read only with the day
    first, only with the month first, or as two different days. Dates with one mark say nothing
    of those with another, which a different system may have written.
    """

    day_first: frozenset[str] = frozenset()
    month_first: frozenset[str] = frozenset()
    either: frozenset[str] = frozenset()

    def plus(self, other: DateOrder) -> DateOrder:
        return DateOrder(*(mine | theirs for mine, theirs in zip(self, other, strict=True)))

    @property
    def is_unclear(self) -> bool:
        return bool(self.either - self.day_first - self.month_first)

    def settle(self, where: str) -> frozenset[str]:
        """Return the marks of the dates that have the month first, once all have been seen."""
        if self.day_first & self.month_first:
            cause = "has some dates with the day first and some with the month first"
        elif self.is_unclear:
            cause = "has dates in which day and month cannot be told apart"
        else:
            return self.month_first
        raise InputError(
            f"{where} {cause}. Say how they are written, as in --time-format '%d/%m/%Y %H:%M' "
            "or --time-format '%m/%d/%Y %H:%M'."
        )


def in_range(time: Ints) -> Ints:
    if not len(time) or (time.min() >= EARLIEST and time.max() < LATEST):
        return time
    return np.where((time >= EARLIEST) & (time < LATEST), time, UNREADABLE)


def micros(stamps: pa.Array) -> Ints:
    stamps = stamps.cast(pa.timestamp("us", getattr(stamps.type, "tz", None)), safe=False)
    return np.asarray(stamps.view(pa.int64()).fill_null(UNREADABLE))


def from_wall_clock(wall: Ints, zone: str) -> Ints:
    """A repeated hour is its first pass; a skipped one keeps the offset from before the change."""
    if zone == "UTC":
        return wall
    known = in_range(wall) != UNREADABLE
    stamps = pa.array(wall, pa.timestamp("us"), mask=~known)
    instants = pc.assume_timezone(stamps, zone, ambiguous="earliest", nonexistent="earliest")
    skipped = wall - micros(pc.local_timestamp(instants))
    return np.where(known, micros(instants) + skipped, UNREADABLE)


def parse_pattern(text: pa.Array, pattern: str, zone: str) -> Ints:
    fraction = np.zeros(len(text), np.int64)
    if mark := re.search(r"%S([.,:]?)%f", pattern):
        # Arrow's strptime has no %f.
        before = r"\d\d:?\d\d:?\d\d" if mark[1] else r"\d{8}\D?\d{6}"
        where = rf"(?P<before>{before})[.,:]{{{len(mark[1])}}}(?P<digits>\d+)"
        digits = pc.struct_field(pc.extract_regex(text, where), "digits").fill_null("")
        six_digits = pc.utf8_slice_codeunits(pc.ascii_rpad(digits, 6, "0"), 0, 6)
        fraction = np.asarray(six_digits.cast(pa.int64()))
        text = pc.replace_substring_regex(text, where, r"\1", max_replacements=1)
        pattern = pattern.replace(mark[0], "%S")
    stamps = pc.strptime(text, pattern, "s", error_is_null=True)
    # A spreadsheet leaves out a time of midnight, and seconds of 0.
    for shorter in (pattern.removesuffix(":%S"), re.sub(r"[ T]%H:%M(:%S)?$", "", pattern)):
        if stamps.null_count and shorter != pattern:
            stamps = stamps.fill_null(pc.strptime(text, shorter, "s", error_is_null=True))
    return from_wall_clock(micros(stamps) + fraction, "UTC" if "%z" in pattern else zone)


def strptime_pattern(written: str) -> str:
    """Translate a pattern to strptime's notation, if it is in Spark's as dd/MM/yyyy is."""
    pattern = written
    if "%" not in written:
        pattern = re.sub(
            r"'([^']*)'|([A-Za-z])\2*",
            lambda run: run[1] if run[1] is not None else _JAVA_FIELDS.get(run[0], run[0]),
            written,
        )
    pattern = pattern.replace("%-", "%").replace("%:z", "%z")
    whole_date = all(re.search(f"%[{field}FDc]", pattern) for field in ("Yy", "mbBhj", "dej"))
    if not whole_date or "%Z" in pattern or ("%I" in pattern) != ("%p" in pattern):
        raise InputError(
            f"--time-format {written} needs a year, a month and a day, as in '%d/%m/%Y %H:%M:%S'. "
            "%I goes with %p, and a zone is an offset (%z), not a name."
        )
    return pattern


def parse_dates(text: pa.Array, zone: str, month_first: frozenset[str]) -> tuple[Ints, DateOrder]:
    """Read ISO 8601 by Arrow's cast, and each distinct value of any other spelling in parts."""
    for kind, clock in ((pa.timestamp("us"), zone), (pa.timestamp("us", "UTC"), "UTC")):
        if (stamps := try_cast(text, kind)) is not None:
            return from_wall_clock(micros(stamps), clock), DateOrder()
    coded = text.fill_null("").dictionary_encode()
    time, order = np.full(len(coded.dictionary), UNREADABLE), DateOrder()
    for spelling in _SPELLINGS:
        if len(rest := np.flatnonzero(time == UNREADABLE)):
            fields = pc.extract_regex(coded.dictionary.take(rest), spelling)
            time[rest], shown = _assemble(fields, zone, month_first)
            order = order.plus(shown)
    return time[np.asarray(coded.indices)], order


def _assemble(
    fields: pa.StructArray, zone: str, month_first: frozenset[str]
) -> tuple[Ints, DateOrder]:
    def has(name: str, pattern: str = ".") -> Bools:
        coded = pc.struct_field(fields, name).fill_null("").dictionary_encode()
        return matches(coded.dictionary, pattern).take(np.asarray(coded.indices))

    midnight, order = _parse_days(pc.struct_field(fields, "date"), month_first)
    hour, minute, second, ahead_hours, ahead_minutes = (
        np.nan_to_num(regex_number(fields, name)) for name in ("h", "m", "s", "oh", "om")
    )
    valid = (midnight != UNREADABLE) & (minute < 60) & (second < 61)
    valid &= np.where(has("half"), hour <= 12, (hour < 24) | (hour + minute + second == 24))
    hour = np.where(has("half"), hour % 12 + 12 * has("half", "[Pp]"), hour)
    clock = np.floor((hour * 3600 + minute * 60 + second) * MICROS + 1e-4).astype(np.int64)
    ahead = (ahead_hours * 3600 + ahead_minutes * 60).astype(np.int64) * MICROS
    wall = np.where(valid, midnight, 0) + clock
    time = np.where(
        has("utc") | has("sign"),
        wall - np.where(has("sign", "-"), -ahead, ahead),
        from_wall_clock(wall, zone),
    )
    return np.where(valid, time, UNREADABLE), order


def _parse_days(dates: pa.Array, month_first: frozenset[str]) -> tuple[Ints, DateOrder]:
    coded = dates.fill_null("").dictionary_encode()

    def read(shape: str, *patterns: str) -> Ints:
        text = only(coded.dictionary, matches(coded.dictionary, shape))
        days = pc.coalesce(*(pc.strptime(text, p, "s", error_is_null=True) for p in patterns))
        return micros(days)

    certain = np.maximum(read(r"^\d{4}\D|[a-zA-Z].*\d{4}$", *_DATES), read(r"^\d{8}$", "%Y%m%d"))
    days, order = certain, DateOrder()
    for mark in "/.-":
        shape = rf"^\d\d?[{mark}]\d\d?[{mark}]\d{{4}}$"
        by_day, by_month = (read(shape, mark.join([*two, "%Y"])) for two in _DAY_AND_MONTH)
        as_day, as_month = by_day != UNREADABLE, by_month != UNREADABLE
        shown = as_day & ~as_month, as_month & ~as_day, as_day & as_month & (by_day != by_month)
        order = order.plus(DateOrder(*(frozenset(mark * bool(seen.any())) for seen in shown)))
        preferred, other = (by_month, by_day) if mark in month_first else (by_day, by_month)
        days = np.maximum(days, np.where(preferred != UNREADABLE, preferred, other))
    return days[np.asarray(coded.indices)], order
