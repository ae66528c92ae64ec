"""Read times, whether they are timestamps, numbers or dates, as Unix microseconds."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tiewise.clock import DAY
from tiewise.errors import InputError
from tiewise.input.settings import LayoutSettings
from tiewise.input.values.arrays import as_text, floats, is_text, matches, only, try_cast
from tiewise.input.values.dates import (
    EARLIEST,
    UNREADABLE,
    DateOrder,
    from_wall_clock,
    in_range,
    micros,
    parse_dates,
    parse_pattern,
    strptime_pattern,
)
from tiewise.input.values.numbers import NUMBER, UNIT_SECONDS, parse_numbers
from tiewise.input.values.roles import unit_of
from tiewise.kernels.arrays import Ints
from tiewise.settings import MICROS

UNDATED_BEFORE = int(np.datetime64("1980", "us").astype(np.int64))
"""Numbers that all fall before this are taken to count from the start of a study."""

# Unix times from 1973 on are at least this large in each unit.
_SMALLEST = {"ns": 1e17, "us": 1e14, "ms": 1e11, "s": 0}
_SPREADSHEET_EPOCH = -25_569 * DAY


class TimeFormat(NamedTuple):
    zone: str = "UTC"
    unit: str | None = None
    """The unit of numbers; None for dates and timestamps."""
    origin: int = 0
    smallest: float = 0
    """A smaller number is in another unit than the one that was found."""
    pattern: str | None = None
    month_first: frozenset[str] = frozenset()
    """The marks of the dates that have the month before the day."""


def find_time_format(
    sample: pa.Array, column: str, settings: LayoutSettings, where: str
) -> TimeFormat:
    """Decide how a column of times is written, from the settings, its name and its first values."""
    named = unit_of(column)
    written = TimeFormat("UTC" if named == "utc" else settings.input_timezone or settings.timezone)
    if pa.types.is_timestamp(sample.type) or pa.types.is_date(sample.type):
        return written
    if settings.time_format:
        return written._replace(pattern=strptime_pattern(settings.time_format))
    origin = parse_moment(settings.time_origin, "--time-origin", settings.timezone) or 0
    if unit := settings.time_unit or (named if named != "utc" else None):
        counted = written._replace(unit=unit, origin=origin)
        if settings.time_unit:
            return counted
    text = as_text(sample.drop_null())
    numbers = np.abs(parse_numbers(text, "."))
    numbers = numbers[np.isfinite(numbers)]
    dates = (parse_times(text, written)[0] != UNREADABLE) & (
        matches(text, r"^(19|20)\d{6}(\d\d){0,3}$|\d[^\d.]|\..*\.") & ~matches(text, r"\d[eE]")
    )
    if dates.sum() > 0.9 * len(numbers) and not (origin and len(numbers)):
        return written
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
    return written._replace(unit=unit, origin=origin, smallest=_SMALLEST[unit] / 10)


def parse_times(values: pa.Array, written: TimeFormat) -> tuple[Ints, DateOrder]:
    """Return Unix microseconds or UNREADABLE, and what dates show of the order of their parts."""
    order = DateOrder()
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        zone = "UTC" if getattr(values.type, "tz", None) else written.zone
        time = from_wall_clock(micros(values), zone)
    elif written.unit:
        time = _from_numbers(values, written)
    elif written.pattern:
        time = parse_pattern(as_text(values), written.pattern, written.zone)
    else:
        time, order = parse_dates(as_text(values), written.zone, written.month_first)
    return in_range(time), order


def parse_moment(text: str | None, option: str, zone: str, origin: int = 0) -> int | None:
    """Read a time from the settings: a date, a date and time, or seconds after `origin`."""
    if text is None:
        return None
    value = pa.array([text.strip()])
    time, order = parse_times(value, TimeFormat(zone))
    if re.match(NUMBER, text) and not (
        re.fullmatch(r"(19|20)\d{6}(\d{4}|\d{6})?", text) and time[0] != UNREADABLE
    ):
        time, order = parse_times(value, TimeFormat(zone, "s", origin))
    if time[0] == UNREADABLE or order.either:
        raise InputError(
            f"{option} {text} is not a clear time. Write 2024-05-01, '2024-05-01 08:00' or seconds."
        )
    return int(time[0])


def _from_numbers(values: pa.Array, written: TimeFormat) -> Ints:
    is_serial = written.unit == "spreadsheet"
    scale = UNIT_SECONDS["d" if is_serial else str(written.unit)] * MICROS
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
    lowest = written.smallest or -limit
    if len(numbers) and not (lowest < numbers.min() and numbers.max() < limit):
        valid = (numbers > lowest) & (numbers < limit)
        return np.where(valid, _placed(np.where(valid, time, 0), written), UNREADABLE)
    return _placed(time, written)


def _placed(time: Ints, written: TimeFormat) -> Ints:
    if written.unit == "spreadsheet":
        # A day number is rounded far more coarsely than to the microsecond.
        seconds = (time + MICROS // 2) // MICROS
        return from_wall_clock(seconds * MICROS + _SPREADSHEET_EPOCH, written.zone)
    return time + written.origin if written.origin else time
