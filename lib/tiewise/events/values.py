"""Numbers, durations, directions and ids out of Arrow arrays, with no Python work for each row."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.kernels.arrays import Array, Bools, Floats

UNIT_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86_400}
NO_VALUE = ("", "na", "n/a", "nan", "null", "none", "<na>", "\\n")
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$"
SPREADSHEET_ERRORS = ("#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")
"""What a failed formula leaves in a cell. It is nobody's id, and it starts no comment."""

OUTGOING, INCOMING, UNSTATED, UNKNOWN = 2, 4, 0, 1
"""What a direction says. The first two are also bits of an event's flags."""
DIRECTION_WORDS = {
    OUTGOING: "out outgoing outbound sent moc mo smsmo mosms smmo originating",
    INCOMING: "in incoming inbound received missed mtc mt smsmt mtsms smmt terminating",
}

_CLOCK = r"^(?P<sign>-?)(?P<h>\d{1,6}):(?P<m>[0-5]?\d):(?P<s>[0-5]?\d(?:[.,]\d+)?)$"
_MILLIONS = r"^-?[1-9]\d{0,2}(?:(?:,\d{3}){2,}|(?:\.\d{3}){2,}|(?:[ \x{a0}\x{202f}]\d{3}){2,})$"
_EITHER_MARK = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


class DurationReading(NamedTuple):
    unit: str = "s"
    decimal: str | None = None
    """None where nothing shows whether 1,200 is a little over one or over a thousand."""


def is_text(values: pa.Array) -> bool:
    return bool(pa.types.is_string(values.type))


def simplified(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, without dictionary encoding, in which text has the type `string`."""
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.type in (pa.large_string(), pa.string_view(), pa.null()):
        return values.cast(pa.string())
    return values


def as_text(values: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(values.cast(pa.string()))


def printable(values: pa.Array) -> pa.Array:
    """Text that tells any two values apart."""
    if pa.types.is_temporal(values.type) and values.type.bit_width == 64:
        values = values.view(pa.int64())
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        # Lists, structs and raw bytes, which Arrow does not print.
        return pa.array([None if v is None else repr(v) for v in values.to_pylist()], pa.string())


def flags(mask: pa.Array | pa.ChunkedArray) -> Bools:
    """An Arrow mask for NumPy, with null as False."""
    return np.asarray(mask.fill_null(False))


def matches(text: pa.Array, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(text, pattern))


def only(values: pa.Array, mask: Bools) -> pa.Array:
    """`values` where `mask` holds, and null elsewhere."""
    return pc.if_else(pa.array(mask), values, None)


def floats(values: pa.Array) -> Floats:
    """NaN for null."""
    return np.asarray(values.cast(pa.float64(), safe=False))


def try_cast(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The whole array as `kind`, or None. A failing cast is slow, so the start is tried first."""
    try:
        text[:16].cast(kind)
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def absent(text: pa.Array) -> Bools:
    return flags(pc.is_in(pc.ascii_lower(text), pa.array([*NO_VALUE, None])))


def find_decimal(text: pa.Array, default: str | None = None) -> str | None:
    """The decimal mark that the numbers in `text` show, else `default`."""
    telling = text.filter(pa.array(~matches(text, _EITHER_MARK)))
    commas = matches(telling, r"^-?[\d. \x{a0}\x{202f}]*,\d+$").sum()
    points = matches(telling, r"^-?[\d,]*\.\d+$").sum()
    if commas == points:
        return default
    return "," if commas > points else "."


def parse_numbers(text: pa.Array, decimal: str | None) -> Floats:
    """NaN for whatever is not a number, or could be either of two."""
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


def parse_durations(values: pa.Array, reading: DurationReading) -> tuple[Floats, Bools]:
    """Seconds, NaN for none and 0 for unanswered; and which values cannot be read."""
    scale = UNIT_SECONDS[reading.unit]
    unreadable = np.zeros(len(values), np.bool_)
    if pa.types.is_duration(values.type) or pa.types.is_time(values.type):
        ticks = values.view(pa.int64() if values.type.bit_width == 64 else pa.int32())
        seconds = _scaled(floats(ticks), UNIT_SECONDS[values.type.unit])
    elif not is_text(values):
        seconds = _scaled(floats(values), scale)
    else:
        text = as_text(values)
        text = only(text, flags(pc.not_equal(text, "")))
        seconds = _scaled(parse_numbers(text, reading.decimal), scale).copy()
        rest = np.flatnonzero(np.isnan(seconds) & flags(text.is_valid()))
        if len(rest):
            seconds[rest] = _clock_seconds(text.take(rest))
            unreadable[rest] = np.isnan(seconds[rest]) & ~absent(text.take(rest))
    # Adding 0 turns -0.0 into 0.0, which durations that are compared bit by bit need.
    return np.maximum(seconds, 0) + 0.0, unreadable | np.isinf(seconds)


def parse_directions(values: pa.Array, column: str) -> Array:
    """OUTGOING, INCOMING, UNSTATED or UNKNOWN. True means what the column's name says."""
    yes, no = (INCOMING, OUTGOING) if "incoming" in column.lower() else (OUTGOING, INCOMING)
    meaning = {word: side for side, words in DIRECTION_WORDS.items() for word in words.split()}
    meaning |= {"true": yes, "t": yes, "false": no, "f": no, "o": OUTGOING, "i": INCOMING}
    # Under any other name, each system has codes of its own.
    if "incoming" in column.lower() or "outgoing" in column.lower():
        meaning |= {"1": yes, "yes": yes, "y": yes, "0": no, "no": no, "n": no}
    meaning[""] = UNSTATED
    coded = as_text(values).fill_null("").dictionary_encode()
    words = pc.replace_substring_regex(pc.ascii_lower(coded.dictionary), r"\b[-_ ]\b|_", "")
    found = pc.index_in(words, pa.array(list(meaning))).fill_null(len(meaning))
    sides = np.array([*meaning.values(), UNKNOWN], np.uint8)
    return sides.take(np.asarray(found)).take(np.asarray(coded.indices))


def holds_integers(values: pa.Array) -> bool:
    """Whether a column of ids is one of integers that fit in 64 bits, judged by a sample."""
    kind = values.type
    if pa.types.is_decimal(kind) or kind == pa.uint64():
        return not (np.abs(floats(values)) >= 2.0**62).any()
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def parse_ids(values: pa.Array, to_text: bool) -> tuple[pa.Array, Bools | None]:
    """Ids as text or int64, null where empty or unreadable; and which are unreadable, if any."""
    unreadable = None
    if pa.types.is_floating(values.type):
        # pandas makes floats of integers that have a gap. Past 2^53 they have lost digits.
        numbers = floats(values)
        exact = 2.0 ** (np.finfo(values.type.to_pandas_dtype()).nmant + 1)
        whole = (np.abs(numbers) < exact) & (numbers == np.floor(numbers))
        unreadable = ~whole & ~np.isnan(numbers)
        values = only(values, whole).cast(pa.int64())
    if not to_text and (pa.types.is_signed_integer(values.type) or values.type == pa.uint32()):
        return values.cast(pa.int64()), unreadable
    text = values.cast(pa.string())
    if pa.types.is_decimal(values.type):
        text = pc.replace_substring_regex(text, r"\.0*$", "")
    lengths = pc.binary_length(text)
    if (pc.min(lengths).as_py() or 0) <= 2 or pc.any(pc.starts_with(text, "#")).as_py():
        text = only(text, ~flags(pc.is_in(text, pa.array(["", " ", "\\N", *SPREADSHEET_ERRORS]))))
    if to_text:
        return text, unreadable
    # Only an integer's own spelling stands for it: 007 is another id than 7.
    whole = matches(text, r"^(0|-?[1-9]\d{0,18})$")
    wide = only(text, whole).cast(pa.decimal128(19, 0))
    whole &= flags(pc.less_equal(pc.abs(wide), pa.scalar(2**63 - 1)))
    return only(text, whole).cast(pa.int64()), ~whole & flags(text.is_valid())


def regex_number(fields: pa.StructArray, name: str) -> Floats:
    """A group of `extract_regex` as numbers: 0 where it is empty, NaN where nothing matched."""
    digits = pc.replace_substring(pc.struct_field(fields, name), ",", ".")
    return floats(pc.ascii_lpad(digits, 1, "0"))


def _clock_seconds(text: pa.Array) -> Floats:
    fields = pc.extract_regex(text, _CLOCK)
    hours, minutes, seconds = (regex_number(fields, name) for name in "hms")
    negative = flags(pc.equal(pc.struct_field(fields, "sign"), "-"))
    return np.where(negative, 0, hours * 3600 + minutes * 60 + seconds)


def _scaled(numbers: Floats, scale: float) -> Floats:
    """Dividing by 1000 gives the float that the same number of seconds is read as."""
    if scale == 1:
        return numbers
    return numbers * scale if scale > 1 else numbers / round(1 / scale)
