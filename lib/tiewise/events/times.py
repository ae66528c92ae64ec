"""Unix microseconds out of the ways in which times are written."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.clock import DAY
from tiewise.errors import InputError
from tiewise.events.roles import unit_of
from tiewise.events.values import (
    NUMBER,
    UNIT_SECONDS,
    as_text,
    floats,
    is_text,
    matches,
    only,
    parse_numbers,
    regex_number,
    try_cast,
)
from tiewise.input.settings import LayoutSettings
from tiewise.kernels.arrays import Bools, Ints
from tiewise.settings import MICROS

UNREADABLE = np.iinfo(np.int64).min
EARLIEST, LATEST = (int(np.datetime64(year, "us").astype(np.int64)) for year in ("1000", "2500"))
UNDATED_BEFORE = int(np.datetime64("1980", "us").astype(np.int64))
"""Numbers that all fall before this are taken to count from the start of a study."""

# Unix times from 1973 on are at least this large in each unit.
_SMALLEST = {"ns": 1e17, "us": 1e14, "ms": 1e11, "s": 0}
_SPREADSHEET_EPOCH = -25_569 * DAY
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
_JAVA_FIELDS = {
    **{"yyyy": "%Y", "YYYY": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "DD": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I"},
    **{"mm": "%M", "ss": "%S", "a": "%p", "EEE": "%a", "XXX": "%z", "X": "%z", "Z": "%z"},
    **{"SSS": "%f", "SSSSSS": "%f"},
}


class TimeReading(NamedTuple):
    zone: str = "UTC"
    unit: str | None = None
    """The unit of numbers; None for dates and timestamps."""
    origin: int = 0
    smallest: float = 0
    """A smaller number is in another unit than the one that was found."""
    pattern: str | None = None
    day_first: bool = True


class DateOrder(NamedTuple):
    """How many dates can be read only day first, only month first, and as two different days."""

    day_first: int = 0
    month_first: int = 0
    either: int = 0

    def plus(self, other: DateOrder) -> DateOrder:
        return DateOrder(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    def settle(self, where: str) -> bool:
        """Whether the day comes first, once all dates have been counted."""
        if self.day_first and self.month_first:
            cause = "has some dates with the day first and some with the month first"
        elif self.either and not (self.day_first or self.month_first):
            cause = "has dates in which day and month cannot be told apart"
        else:
            return not self.month_first
        raise InputError(
            f"{where} {cause}. Say how they are written, as in --time-format '%d/%m/%Y %H:%M' "
            "or --time-format '%m/%d/%Y %H:%M'."
        )


def find_reading(
    sample: pa.Array, column: str, settings: LayoutSettings, where: str
) -> TimeReading:
    """How to read a column of times, from the settings, its name and its first values."""
    named = unit_of(column)
    reading = TimeReading("UTC" if named == "utc" else settings.timezone)
    if pa.types.is_timestamp(sample.type) or pa.types.is_date(sample.type):
        return reading
    if settings.time_format:
        return reading._replace(pattern=_strptime_pattern(settings.time_format))
    origin = parse_moment(settings.time_origin, "--time-origin", settings.timezone) or 0
    if unit := settings.time_unit or (named if named != "utc" else None):
        counted = reading._replace(unit=unit, origin=origin)
        if settings.time_unit:
            return counted
    text = as_text(sample.drop_null())
    numbers = np.abs(parse_numbers(text, "."))
    numbers = numbers[np.isfinite(numbers)]
    dates = (parse_times(text, reading)[0] != UNREADABLE) & (
        matches(text, r"^(19|20)\d{6}(\d\d){0,3}$|\d[^\d.]|\..*\.") & ~matches(text, r"\d[eE]")
    )
    if dates.sum() > 0.9 * len(numbers) and not (origin and len(numbers)):
        return reading
    if unit:
        return counted
    typical = float(np.median(numbers)) if len(numbers) else 0
    unit = next(unit for unit, smallest in _SMALLEST.items() if typical >= smallest)
    if not origin and 25_569 < typical < 60_000 and np.ptp(numbers) < 7305:
        fractions = bool((numbers % 1).any())
        if numbers.min() > 30_000 and (fractions or "date" in column.lower()):
            raise InputError(
                f"The times in {where}, such as {typical:g}, could be a spreadsheet's day numbers "
                "or seconds. Give --time-unit spreadsheet or --time-unit s."
            )
    return reading._replace(unit=unit, origin=origin, smallest=_SMALLEST[unit] / 10)


def parse_times(values: pa.Array, reading: TimeReading) -> tuple[Ints, DateOrder]:
    """Unix microseconds, or UNREADABLE; and what the dates show of the order of day and month."""
    order = DateOrder()
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        zone = "UTC" if getattr(values.type, "tz", None) else reading.zone
        time = _from_wall_clock(_micros(values), zone)
    elif reading.unit:
        time = _from_numbers(values, reading)
    elif reading.pattern:
        time = _from_pattern(as_text(values), reading.pattern, reading.zone)
    else:
        time, order = _from_dates(as_text(values), reading)
    return _in_range(time), order


def parse_moment(text: str | None, option: str, zone: str, origin: int = 0) -> int | None:
    """One time from the settings: a date, a date and time, or seconds after `origin`."""
    if text is None:
        return None
    value = pa.array([text.strip()])
    time, order = parse_times(value, TimeReading(zone))
    if re.match(NUMBER, text) and not (
        re.fullmatch(r"(19|20)\d{6}(\d{4}|\d{6})?", text) and time[0] != UNREADABLE
    ):
        time, order = parse_times(value, TimeReading(zone, "s", origin))
    if time[0] == UNREADABLE or order.either:
        raise InputError(
            f"{option} {text} is not a clear time. Write 2024-05-01, '2024-05-01 08:00' or seconds."
        )
    return int(time[0])


def _in_range(time: Ints) -> Ints:
    if not len(time) or (time.min() >= EARLIEST and time.max() < LATEST):
        return time
    return np.where((time >= EARLIEST) & (time < LATEST), time, UNREADABLE)


def _micros(stamps: pa.Array) -> Ints:
    stamps = stamps.cast(pa.timestamp("us", getattr(stamps.type, "tz", None)), safe=False)
    return np.asarray(stamps.view(pa.int64()).fill_null(UNREADABLE))


def _from_wall_clock(wall: Ints, zone: str) -> Ints:
    """A repeated hour is its first pass; a skipped one keeps the offset from before the change."""
    if zone == "UTC":
        return wall
    known = _in_range(wall) != UNREADABLE
    stamps = pa.array(wall, pa.timestamp("us"), mask=~known)
    instants = pc.assume_timezone(stamps, zone, ambiguous="earliest", nonexistent="earliest")
    skipped = wall - _micros(pc.local_timestamp(instants))
    return np.where(known, _micros(instants) + skipped, UNREADABLE)


def _from_numbers(values: pa.Array, reading: TimeReading) -> Ints:
    is_serial = reading.unit == "spreadsheet"
    scale = UNIT_SECONDS["d" if is_serial else str(reading.unit)] * MICROS
    if not pa.types.is_integer(values.type) and not pa.types.is_floating(values.type):
        text = values if is_text(values) else as_text(values)
        values = try_cast(text, pa.int64())
        if values is None:
            values = pa.array(parse_numbers(as_text(text), None))
            if scale < 1:
                # Nanoseconds have more digits than a float holds.
                values = only(text, matches(text, r"^-?[1-8]?\d{1,18}$")).cast(pa.int64())
    limit = min(-EARLIEST / scale, 9e18)
    if pa.types.is_integer(values.type):
        numbers = np.asarray(values.cast(pa.int64(), safe=False).fill_null(UNREADABLE))
        time = numbers // 1000 if scale < 1 else numbers * round(scale)
    else:
        numbers = np.nan_to_num(floats(values), nan=UNREADABLE).clip(-limit, limit)
        whole = np.floor(numbers)
        time = (whole * scale + np.round((numbers - whole) * scale)).astype(np.int64)
    lowest = reading.smallest or -limit
    if len(numbers) and not (lowest < numbers.min() and numbers.max() < limit):
        valid = (numbers > lowest) & (numbers < limit)
        return np.where(valid, _placed(np.where(valid, time, 0), reading), UNREADABLE)
    return _placed(time, reading)


def _placed(time: Ints, reading: TimeReading) -> Ints:
    if reading.unit == "spreadsheet":
        # A day number is rounded far more coarsely than to the microsecond.
        seconds = (time + MICROS // 2) // MICROS
        return _from_wall_clock(seconds * MICROS + _SPREADSHEET_EPOCH, reading.zone)
    return time + reading.origin if reading.origin else time


def _from_pattern(text: pa.Array, pattern: str, zone: str) -> Ints:
    fraction = np.zeros(len(text), np.int64)
    if mark := re.search(r"%S([.,:]?)%f", pattern):
        # Arrow's strptime has no %f.
        before = r"\d\d:?\d\d:?\d\d" if mark[1] else r"\d{8}\D?\d{6}"
        where = rf"(?P<before>{before})[.,:]{{{len(mark[1])}}}(?P<digits>\d+)"
        digits = pc.struct_field(pc.extract_regex(text, where), "digits").fill_null("")
        micros = pc.utf8_slice_codeunits(pc.ascii_rpad(digits, 6, "0"), 0, 6)
        fraction = np.asarray(micros.cast(pa.int64()))
        text = pc.replace_substring_regex(text, where, r"\1", max_replacements=1)
        pattern = pattern.replace(mark[0], "%S")
    stamps = pc.strptime(text, pattern, "s", error_is_null=True)
    # A spreadsheet leaves out a time of midnight, and seconds of 0.
    for shorter in (pattern.removesuffix(":%S"), re.sub(r"[ T]%H:%M(:%S)?$", "", pattern)):
        if stamps.null_count and shorter != pattern:
            stamps = stamps.fill_null(pc.strptime(text, shorter, "s", error_is_null=True))
    return _from_wall_clock(_micros(stamps) + fraction, "UTC" if "%z" in pattern else zone)


def _strptime_pattern(written: str) -> str:
    """`written` in strptime's notation; it may be in Spark's, as dd/MM/yyyy HH:mm is."""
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


def _from_dates(text: pa.Array, reading: TimeReading) -> tuple[Ints, DateOrder]:
    for kind, zone in ((pa.timestamp("us"), reading.zone), (pa.timestamp("us", "UTC"), "UTC")):
        if (stamps := try_cast(text, kind)) is not None:
            return _from_wall_clock(_micros(stamps), zone), DateOrder()
    coded = text.fill_null("").dictionary_encode()
    time, order = np.full(len(coded.dictionary), UNREADABLE), DateOrder()
    for spelling in _SPELLINGS:
        if len(rest := np.flatnonzero(time == UNREADABLE)):
            fields = pc.extract_regex(coded.dictionary.take(rest), spelling)
            time[rest], shown = _assemble(fields, reading)
            order = order.plus(shown)
    return time[np.asarray(coded.indices)], order


def _assemble(fields: pa.StructArray, reading: TimeReading) -> tuple[Ints, DateOrder]:
    def has(name: str, pattern: str = ".") -> Bools:
        coded = pc.struct_field(fields, name).fill_null("").dictionary_encode()
        return matches(coded.dictionary, pattern).take(np.asarray(coded.indices))

    midnight, order = _parse_days(pc.struct_field(fields, "date"), reading.day_first)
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
        _from_wall_clock(wall, reading.zone),
    )
    return np.where(valid, time, UNREADABLE), order


def _parse_days(dates: pa.Array, day_first: bool) -> tuple[Ints, DateOrder]:
    coded = dates.fill_null("").dictionary_encode()

    def read(shape: str, *patterns: str) -> Ints:
        text = only(coded.dictionary, matches(coded.dictionary, shape))
        days = pc.coalesce(*(pc.strptime(text, p, "s", error_is_null=True) for p in patterns))
        return _micros(days)

    certain = np.maximum(read(r"^\d{4}\D|[a-zA-Z].*\d{4}$", *_DATES), read(r"^\d{8}$", "%Y%m%d"))
    by_day, by_month = (
        read(r"^\d\d?\D\d\d?\D\d{4}$", *(f"{first}{mark}{second}{mark}%Y" for mark in "/.-"))
        for first, second in (("%d", "%m"), ("%m", "%d"))
    )
    as_day, as_month = by_day != UNREADABLE, by_month != UNREADABLE
    order = DateOrder(
        int((as_day & ~as_month).sum()),
        int((as_month & ~as_day).sum()),
        int((as_day & as_month & (by_day != by_month)).sum()),
    )
    preferred, other = (by_day, by_month) if day_first else (by_month, by_day)
    days = np.maximum(certain, np.where(preferred != UNREADABLE, preferred, other))
    return days[np.asarray(coded.indices)], order
