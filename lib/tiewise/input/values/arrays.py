"""Small operations on Arrow arrays, which spare the parsers any Python work for each row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.kernels.arrays import Array, Bools, Floats

NO_VALUE = ("", "na", "n/a", "nan", "null", "none", "<na>", "\\n")
SPREADSHEET_ERRORS = ("#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")
"""A failed formula leaves one of these in a cell. It is nobody's id, and starts no comment."""


def is_text(values: pa.Array) -> bool:
    return bool(pa.types.is_string(values.type))


def simplified(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return one array, without dictionary encoding, in which text has the type `string`."""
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
    """Return text that tells any two values apart."""
    if pa.types.is_temporal(values.type) and values.type.bit_width == 64:
        values = values.view(pa.int64())
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        # Arrow does not print lists, structs and raw bytes.
        return pa.array([None if v is None else repr(v) for v in values.to_pylist()], pa.string())


def flags(mask: pa.Array | pa.ChunkedArray) -> Bools:
    """Convert an Arrow mask for NumPy, with null as False."""
    return np.asarray(mask.fill_null(False) if mask.null_count else mask)


def matches(text: pa.Array, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(text, pattern))


def is_among(text: pa.Array, words: tuple[str, ...]) -> Bools:
    return flags(pc.is_in(text, pa.array(words, pa.string())))


def absent(text: pa.Array) -> Bools:
    return is_among(pc.ascii_lower(text).fill_null(""), NO_VALUE)


def only(values: pa.Array, mask: Bools) -> pa.Array:
    """Keep `values` where `mask` holds, and put null elsewhere."""
    return values if mask.all() else pc.if_else(pa.array(mask), values, None)


def replaced(values: pa.Array, mask: Bools, others: pa.Array) -> pa.Array:
    """Put `others`, in order, where `mask` holds."""
    return pc.replace_with_mask(values, pa.array(mask), others)


def floats(values: pa.Array) -> Floats:
    """Convert to NumPy floats, with null as NaN."""
    return np.asarray(values.cast(pa.float64(), safe=False))


def try_cast(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Cast the whole array or return None. A failing cast is slow, so the start is tried first."""
    try:
        text[:16].cast(kind)
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def distinct_words(values: pa.Array) -> tuple[pa.Array, Array]:
    """Return the distinct values, trimmed and in lower case, and each row's place among them."""
    coded = values.dictionary_encode(null_encoding="encode")
    return pc.utf8_lower(as_text(coded.dictionary)).fill_null(""), np.asarray(coded.indices)


def text_buffers(text: pa.Array) -> tuple[Array, Array]:
    """Return the offsets of the values, and the bytes that they index."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    return bounds, np.frombuffer(data or b"", np.uint8)


def text_bytes(text: pa.Array) -> Array:
    offsets, data = text_buffers(text)
    return data[offsets[0] : offsets[-1]]


def holds_any(text: pa.Array, characters: str) -> bool:
    """Tell whether any value has one of some ASCII characters, far faster than a regex can."""
    content = text_bytes(text)
    return any((content == character).any() for character in characters.encode())
