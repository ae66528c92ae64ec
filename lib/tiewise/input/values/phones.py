"""Bring phone numbers to E.164, and notice one number that is written in two ways."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import phonenumbers

from tiewise.input.values.arrays import flags, holds_any, matches, replaced
from tiewise.kernels.arrays import Bools, Ints

_PUNCTUATION = " ().-/"
_NUMBER = r"^(?:tel:)?\(?\+?[ ().\-/]*(?:\d[ ().\-/]*){6,18}$"
_INTERNATIONAL = r"^(?:tel:)?\(?(?:\+|00[1-9])"
_SHORTEST = 7
"""An id with fewer digits is never taken for another spelling of an international number."""
_PREFIX = 5
_EACH_ALONE = "?"


def to_e164(ids: pa.Array, region: str) -> pa.Array:
    """Rewrite the ids that can be whole phone numbers as dialled in `region`. Others stay.

    What E.164 makes of a number depends on its first digits and its length, so `phonenumbers`
    is asked once for each such prefix, and about single numbers only where that does not hold.
    """
    if not (is_number := matches(ids, _NUMBER)).any():
        return ids
    written = ids.filter(pa.array(is_number))
    dialled = _dialled(written, f"{_metadata(region).international_prefix}|00")
    lengths = pc.binary_length(dialled).cast(pa.string())
    starts = pc.utf8_slice_codeunits(dialled, 0, _PREFIX)
    shapes = pc.binary_join_element_wise(starts, lengths, " ").dictionary_encode()
    prefixes = [_new_prefix(shape, region) for shape in shapes.dictionary.to_pylist()]
    prefix = pa.array(prefixes, pa.string()).take(shapes.indices)
    numbers = pc.binary_join_element_wise(prefix, pc.utf8_slice_codeunits(dialled, _PREFIX), "")
    if _EACH_ALONE in prefixes:
        alone = flags(pc.equal(prefix, _EACH_ALONE))
        parsed = [_e164(number, region) for number in dialled.filter(alone).to_pylist()]
        numbers = replaced(numbers, alone, pa.array(parsed, pa.string()))
    return replaced(ids, is_number, pc.coalesce(numbers, written))


def count_styles(ids: pa.Array) -> tuple[int, int]:
    """Count the international numbers, and the numbers that are not a plus and digits."""
    numbers = ids.filter(pa.array(matches(ids, _NUMBER)))
    return int(matches(numbers, _INTERNATIONAL).sum()), int((~matches(numbers, r"^\+\d+$")).sum())


def last_digits(ids: pa.Array) -> tuple[Bools, Ints]:
    """Find the numbers among `ids`, and the last digits that all spellings of each share."""
    is_number = matches(ids, _NUMBER)
    return is_number, _digits(_dialled(ids.filter(pa.array(is_number)), "00")) % 10**_SHORTEST


def region_spelt_twice(numbers: pa.Array) -> str | None:
    """Return the region of a valid international number that is here in another spelling too."""
    dialled = _dialled(numbers, "00")
    digits, is_international = _digits(dialled), flags(pc.starts_with(dialled, "+"))
    international = np.flatnonzero(is_international)
    # The first digit of a national number may be a trunk prefix, which E.164 drops.
    shared = np.maximum(np.log10(np.maximum(digits, 1)).astype(np.int64), _SHORTEST)
    for count in np.unique(shared).tolist():
        tails, others = digits % 10**count, np.flatnonzero(shared == count)
        ranked = others[np.argsort(tails[others])]
        low, high = (np.searchsorted(tails[ranked], tails[international] + n) for n in (0, 1))
        for at in np.flatnonzero(high - low > (shared[international] == count)).tolist():
            one = int(international[at])
            number = _parsed(dialled[one].as_py(), None)
            if number is None or not phonenumbers.is_valid_number(number):
                continue
            region = phonenumbers.region_code_for_number(number)
            for other in ranked[low[at] : high[at]].tolist():
                if other != one and _parsed(dialled[other].as_py(), region) == number:
                    return region
    return None


def _dialled(numbers: pa.Array, exit_codes: str) -> pa.Array:
    """Leave only digits, after a plus if the number is international."""
    for pattern, sign in ((r"^tel:", ":"), (r"^(\+?\d+)\.0$", "."), (r"^(\+[\d ]+)\(0\)", "(")):
        if holds_any(numbers, sign):
            numbers = pc.replace_substring_regex(numbers, pattern, r"\1" * ("(" in pattern))
    for mark in _PUNCTUATION:
        if holds_any(numbers, mark):
            numbers = pc.replace_substring(numbers, mark, "")
    if (abroad := matches(numbers, f"^(?:{exit_codes})[1-9]")).any():
        some = numbers.filter(pa.array(abroad))
        plus = pc.replace_substring_regex(some, f"^(?:{exit_codes})", "+", max_replacements=1)
        numbers = replaced(numbers, abroad, plus)
    return numbers


def _digits(dialled: pa.Array) -> Ints:
    return np.asarray(pc.ascii_ltrim(dialled, "+").cast(pa.int64()))


@lru_cache(1 << 18)
def _new_prefix(shape: str, region: str) -> str | None:
    """Return what replaces the first digits of the numbers of one shape, or None if nothing."""
    start, length = shape.split()
    prefixes = set()
    for rest in (digit * (int(length) - len(start)) for digit in "059"):
        number = _e164.__wrapped__(start + rest, region)
        prefixes.add(
            number and (number.removesuffix(rest) if number.endswith(rest) else _EACH_ALONE)
        )
    if len(prefixes) > 1:
        return _EACH_ALONE
    if (prefix := prefixes.pop()) is None:
        # Some plans, such as Argentina's, drop digits from the middle of a number.
        example = _parsed(start + "5" * (int(length) - len(start)), region)
        home = example and phonenumbers.region_code_for_country_code(example.country_code or 0)
        plan = phonenumbers.PhoneMetadata.metadata_for_region(home or region)
        return _EACH_ALONE if plan and plan.national_prefix_transform_rule else None
    return prefix


@lru_cache(1 << 20)
def _e164(dialled: str, region: str) -> str | None:
    number, whole = _parsed(dialled, region), phonenumbers.ValidationResult.IS_POSSIBLE
    if number is None or phonenumbers.is_possible_number_with_reason(number) != whole:
        return None
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def _parsed(dialled: str, region: str | None) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(dialled, region)
    except phonenumbers.NumberParseException:
        return None


def _metadata(region: str) -> phonenumbers.PhoneMetadata:
    metadata = phonenumbers.PhoneMetadata.metadata_for_region(region)
    assert metadata is not None
    return metadata
