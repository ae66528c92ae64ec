"""Split lists of recipients, and find the mail address behind a display name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.input.values.arrays import holds_any, matches, replaced, text_buffers
from tiewise.kernels.arrays import Array, Bools, Ints
from tiewise.kernels.jit import kernel

BETWEEN_RECIPIENTS = "\x1f"
"""This control character joins recipients that the input itself holds apart, as `to` and `cc`."""

_PART = r'[^\s<>,;:"()\[\]@/\\\x1f'
_ADDRESS = rf"(?P<address>{_PART}']{_PART}]*@{_PART}']+)"
HAS_ADDRESS = rf"""(?:^|[\s<,;:'"\[\x1f]){_ADDRESS}"""
_IN_BRACKETS = rf"<\s*(?:mailto:)?'?{_ADDRESS}'?\s*>"
_SIP = r"(?i)\bsips?:"
_NUMBERS = r"^\+?[\d ().-]{7,}(?:[,;] *\+?[\d ().-]{7,})+$"
_QUOTE, _BACKSLASH, _SPACE, _COMMA, _SEMICOLON, _AT, _LESS, _OPEN, _CLOSE, _JOIN = b'"\\ ,;@<()\x1f'


def split_recipients(fields: pa.Array, names_too: bool) -> tuple[pa.Array, Ints | None]:
    """Return all the recipients, and how many each field has unless each has just one.

    Commas and semicolons separate addresses and phone numbers. Only semicolons separate names,
    and only with `names_too`, since `Vale, Ines` is one person.
    """
    if not holds_any(fields, ",;" + BETWEEN_RECIPIENTS):
        return fields, None
    is_list = have_addresses(fields)
    is_list[~is_list] = matches(fields.filter(pa.array(~is_list)), _NUMBERS)
    offsets, data, counts = _split(*text_buffers(fields), is_list, names_too)
    size = len(offsets) - 1
    return pa.StringArray.from_buffers(size, pa.py_buffer(offsets), pa.py_buffer(data)), counts


def bare_addresses(ids: pa.Array) -> pa.Array:
    """Put mail addresses in lower case, without their display names. Other ids stay."""
    if not holds_any(ids, "@") or not (is_mail := have_addresses(ids)).any():
        return ids
    found = ids.filter(pa.array(is_mail))
    # What is in angle brackets comes first, since a display name may be another address.
    for pattern in (_IN_BRACKETS, HAS_ADDRESS):
        if (dressed := ~matches(found, f"^{_ADDRESS}$")).any():
            some = found.filter(pa.array(dressed))
            address = pc.struct_field(pc.extract_regex(some, pattern), "address")
            found = replaced(found, dressed, pc.coalesce(address, some))
    return replaced(ids, is_mail, pc.utf8_lower(found))


def have_addresses(text: pa.Array) -> Bools:
    found = matches(text, HAS_ADDRESS).copy()
    return found & ~matches(text, _SIP) if holds_any(text, ":") else found


@kernel
def _split(
    bounds: Array, data: Array, is_list: Bools, names_too: bool
) -> tuple[Array, Array, Ints]:
    """Cut at separators outside quotes and comments.

    This does the work of `email.utils.getaddresses(strict=False)`, which would take minutes
    for the millions of distinct lists in a large archive.
    """
    text = np.empty(bounds[-1] - bounds[0], np.uint8)
    offsets = np.zeros(len(text) + len(bounds), np.int32)
    counts = np.zeros(len(is_list), np.int64)
    size = pieces = 0
    for row in range(len(is_list)):
        start = ahead = int(bounds[row])
        end, closer, has_address = int(bounds[row + 1]), 0, False
        for at in range(start, end + 1):
            byte = data[at] if at < end else _JOIN
            cuts = byte == _JOIN
            if closer and not cuts:
                closer = 0 if byte == closer and data[at - 1] != _BACKSLASH else closer
            elif byte in (_QUOTE, _OPEN):
                closer = _QUOTE if byte == _QUOTE else _CLOSE
            elif byte == _SEMICOLON:
                cuts = is_list[row] or names_too
            elif byte == _COMMA and is_list[row]:
                # An unquoted name may hold a comma, as in `Vale, Ines <ines@mill.example>`.
                ahead = max(ahead, at)
                while not has_address and ahead < end and data[ahead] not in (_LESS, _AT, _JOIN):
                    ahead += 1
                cuts = has_address or ahead == end or data[ahead] != _LESS
            has_address |= byte == _AT
            if not cuts:
                continue
            first, last = start, at
            is_whole_field = at == end and not counts[row]
            while not is_whole_field and first < last and data[first] <= _SPACE:
                first += 1
            while not is_whole_field and first < last and data[last - 1] <= _SPACE:
                last -= 1
            for position in range(first, last):
                text[size] = data[position]
                size += 1
            pieces += 1
            offsets[pieces] = size
            counts[row] += 1
            start, closer, has_address = at + 1, 0, False
    return offsets[: pieces + 1].copy(), text[:size], counts
