"""Read ids, and decide which of them name one person and which name nobody."""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.input.values.addresses import BETWEEN_RECIPIENTS, HAS_ADDRESS, bare_addresses
from tiewise.input.values.arrays import (
    SPREADSHEET_ERRORS,
    flags,
    floats,
    is_among,
    matches,
    only,
)
from tiewise.input.values.phones import to_e164
from tiewise.kernels.arrays import Bools

type IdKind = Literal["names", "mixed", "codes", "phones"]

_WITHHELD = (
    *("null", "(null)", "anonymous", "unknown", "restricted", "private", "withheld", "blocked"),
    *("unavailable", "hidden", "undefined", "no caller id", "private number", "unknown number"),
    *("unknown caller", "number withheld", "out of area", "not available", "payphone", "n/a"),
    *("anonymous@anonymous.invalid", "undisclosed-recipients", "undisclosed recipients", "-", "?"),
)
_MISSING = ("na", "nan", "none", "nil")
# Android writes a small negative number, and carriers spell ANONYMOUS and its kin on the keypad.
_STAND_INS = (
    *("-1", "-2", "-3", "+266696687", "+7378742833", "+86282452253", "+2562533", "+8656696"),
    *("0" * length for length in range(7, 16)),
)
_NOBODY: dict[IdKind, tuple[str, ...]] = {
    "names": (),
    "mixed": _WITHHELD,
    "codes": _WITHHELD + _MISSING,
    "phones": _WITHHELD + _MISSING + _STAND_INS,
}
_CODE = rf"^[\d+*#(-][\d ().*#/-]*$|^[[:xdigit:]-]{{16,}}$|{HAS_ADDRESS}"


class Spelling(NamedTuple):
    """The rules by which text ids are brought to one spelling, in events and side tables alike."""

    exact: bool = False
    phone_region: str | None = None
    kind: IdKind = "names"
    """What most ids are. `unknown` is nobody among numbers, but could be a name among names."""

    def apply(self, ids: pa.Array) -> pa.Array:
        """Return each id in its one spelling, or null if it names nobody."""
        if not self.exact:
            ids = bare_addresses(ids)
            if nobody := _NOBODY[self.kind]:
                ids = only(ids, ~is_among(_as_words(ids), nobody))
            if self.phone_region:
                ids = to_e164(ids, self.phone_region)
        return only(ids, flags(pc.not_equal(ids, "")))


def find_kind(ids: pa.Array) -> IdKind:
    """Judge by a sample whether ids are names, or numbers, hashes and addresses."""
    ids = pc.unique(ids).drop_null()
    # Single letters are a dial plan's special extensions.
    ids = ids.filter(
        pa.array(~is_among(_as_words(ids), _NOBODY["codes"]) & ~matches(ids, "^[a-z]?$"))
    )
    if not len(ids) or (codes := matches(ids, _CODE).mean()) < 0.65:
        return "names"
    if codes < 0.9:
        return "mixed"
    return "phones" if matches(ids, r"^[+0][\d ()-]{8,}$").mean() > 0.5 else "codes"


def holds_integers(values: pa.Array) -> bool:
    """Judge by a sample whether a column of ids is one of integers that fit in 64 bits."""
    kind = values.type
    if pa.types.is_decimal(kind) or kind == pa.uint64():
        return not (np.abs(floats(values)) >= 2.0**62).any()
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def is_list(kind: pa.DataType) -> bool:
    """Tell whether a column holds a list of ids in each row."""
    listed = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    return bool(listed and not pa.types.is_nested(kind.value_type))


def joined_lists(values: pa.Array) -> pa.Array:
    lists = values.cast(pa.list_(pa.string()))
    filled = pa.ListArray.from_arrays(lists.offsets, lists.values.fill_null(""))
    return only(pc.binary_join(filled, BETWEEN_RECIPIENTS), flags(lists.is_valid()))


def parse_ids(values: pa.Array, to_text: bool) -> tuple[pa.Array, Bools | None]:
    """Return ids as text or int64, null where empty or unreadable, and which are unreadable."""
    unreadable = None
    if is_list(values.type):
        values = joined_lists(values)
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
    if (pc.min(pc.binary_length(text)).as_py() or 0) <= 2 or flags(pc.starts_with(text, "#")).any():
        text = only(text, ~is_among(text, ("", " ", "\\N", *SPREADSHEET_ERRORS)))
    if to_text:
        return text, unreadable
    # Only an integer's own spelling stands for it: 007 is another id than 7.
    whole = matches(text, r"^(0|-?[1-9]\d{0,18})$")
    wide = only(text, whole).cast(pa.decimal128(19, 0))
    whole = whole & flags(pc.less_equal(pc.abs(wide), pa.scalar(2**63 - 1)))
    return only(text, whole).cast(pa.int64()), ~whole & flags(text.is_valid())


def _as_words(ids: pa.Array) -> pa.Array:
    return pc.ascii_lower(pc.ascii_trim(ids, '<>[]":; '))
