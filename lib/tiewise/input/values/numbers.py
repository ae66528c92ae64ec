"""Read numbers and durations, with either decimal mark."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.input.values.arrays import (
    absent,
    as_text,
    flags,
    floats,
    is_text,
    matches,
    only,
    try_cast,
)
from tiewise.kernels.arrays import Bools, Floats

UNIT_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86_400}
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$"

_CLOCK = r"^(?P<sign>-?)(?P<h>\d{1,6}):(?P<m>[0-5]?\d):(?P<s>[0-5]?\d(?:[.,]\d+)?)$"
_MILLIONS = r"^-?[1-9]\d{0,2}(?:(?:,\d{3}){2,}|(?:\.\d{3}){2,}|(?:[ \x{a0}\x{202f}]\d{3}){2,})$"
_EITHER_MARK = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


class DurationFormat(NamedTuple):
    unit: str = "s"
    decimal: str | None = None
    """None where nothing shows whether 1,200 is a little over one or over a thousand."""


def find_decimal(text: pa.Array) -> str | None:
    """Return the decimal mark that the numbers in `text` show, if they show one."""
    telling = text.filter(pa.array(~matches(text, _EITHER_MARK)))
    commas = matches(telling, r"^-?[\d. \x{a0}\x{202f}]*,\d+$").sum()
    points = matches(telling, r"^-?[\d,]*\.\d+$").sum()
    if commas == points:
        return None
    return "," if commas > points else "."


def parse_numbers(text: pa.Array, decimal: str | None) -> Floats:
    """Read numbers, with NaN for whatever is not one or could be either of two."""
    if decimal != "," and (numbers := try_cast(text, pa.float64())) is not None:
        return floats(numbers)
    text = pc.replace_substring(text, "−", "-")
    # A mark that comes twice is no decimal mark.
    if (large := matches(text, _MILLIONS)).any():
        text = pc.if_else(large, pc.replace_substring_regex(text, r"[^\d-]", ""), text)
    if decimal is None:
        text = only(text, ~(matches(text, _EITHER_MARK) & matches(text, ",")))
    else:
        between = r"[. \x{a0}\x{202f}]" if decimal == "," else r"[, \x{a0}\x{202f}]"
        grouped = matches(text, rf"^-?[1-9]\d{{0,2}}({between}\d{{3}})+(\{decimal}\d+)?$")
        if grouped.any():
            text = pc.if_else(grouped, pc.replace_substring_regex(text, between, ""), text)
    text = pc.replace_substring(text, ",", ".")
    return floats(only(text, matches(text, NUMBER)))


def parse_durations(values: pa.Array, written: DurationFormat) -> tuple[Floats, Bools]:
    """Return seconds, with NaN for none and 0 for unanswered, and which values are unreadable."""
    scale = UNIT_SECONDS[written.unit]
    unreadable = np.zeros(len(values), np.bool_)
    if pa.types.is_duration(values.type) or pa.types.is_time(values.type):
        ticks = values.view(pa.int64() if values.type.bit_width == 64 else pa.int32())
        seconds = _scaled(floats(ticks), UNIT_SECONDS[values.type.unit])
    elif not is_text(values):
        seconds = _scaled(floats(values), scale)
    else:
        text = as_text(values)
        text = only(text, flags(pc.not_equal(text, "")))
        seconds = _scaled(parse_numbers(text, written.decimal), scale).copy()
        rest = np.flatnonzero(np.isnan(seconds) & flags(text.is_valid()))
        if len(rest):
            seconds[rest] = _clock_seconds(text.take(rest))
            unreadable[rest] = np.isnan(seconds[rest]) & ~absent(text.take(rest))
    # Adding 0 turns -0.0 into 0.0, which durations that are compared bit by bit need.
    return np.maximum(seconds, 0) + 0.0, unreadable | np.isinf(seconds)


def regex_number(fields: pa.StructArray, name: str) -> Floats:
    """Read a group of `extract_regex`: 0 where it is empty, and NaN where nothing matched."""
    digits = pc.replace_substring(pc.struct_field(fields, name), ",", ".")
    return floats(pc.ascii_lpad(digits, 1, "0"))


def _clock_seconds(text: pa.Array) -> Floats:
    fields = pc.extract_regex(text, _CLOCK)
    hours, minutes, seconds = (regex_number(fields, name) for name in "hms")
    negative = flags(pc.equal(pc.struct_field(fields, "sign"), "-"))
    return np.where(negative, 0, hours * 3600 + minutes * 60 + seconds)


def _scaled(numbers: Floats, scale: float) -> Floats:
    # Dividing by 1000 gives the float that the same number of seconds is read as.
    if scale == 1:
        return numbers
    return numbers * scale if scale > 1 else numbers / round(1 / scale)
