"""Store whole numbers in as few bits as they need (frame-of-reference coding).

Each run of 128 numbers is kept as its lowest, a width, and every number's distance from the
lowest in that many bits. An outlier thus widens one run only, and sorted numbers shrink too.
"""

import math

import numpy as np

from tiewise.kernels.arrays import Array, Floats, Hashes, Ints
from tiewise.kernels.jit import kernel

_RUN = 128
_MILLION = 1_000_000
_ONE = np.uint64(1)


@kernel
def pack_bits(values: Array) -> Hashes:
    """Pack integers into words. A run takes two for its header and two for each bit of width."""
    words = np.empty((len(values) // _RUN + 1) * (2 + 16 * values.itemsize) + 1, np.uint64)
    filled = 0
    for first in range(0, len(values), _RUN):
        run = values[first : first + _RUN]
        lowest = highest = run[0]
        for i in range(len(run)):
            lowest, highest = min(lowest, run[i]), max(highest, run[i])
        base = np.uint64(np.int64(lowest))
        span, width = np.uint64(np.int64(highest)) - base, np.uint64(0)
        while width < 64 and span >> width:
            width += _ONE
        words[filled], words[filled + 1] = base, width
        filled += 2
        word = used = np.uint64(0)
        for i in range(len(run) if width else 0):
            distance = np.uint64(np.int64(run[i])) - base
            word |= distance << used
            used += width
            if used >= 64:
                words[filled] = word
                filled += 1
                used -= np.uint64(64)
                word = distance >> _ONE >> (width - used - _ONE)
        if used:
            words[filled] = word
            filled += 1
    # Unpacking reads one word ahead.
    words[filled] = 0
    return words[: filled + 1]


@kernel
def unpack_bits(words: Hashes, values: Array) -> None:
    """Fill `values`, which must be as long as the array that was packed."""
    start = 0
    for first in range(0, len(values), _RUN):
        run = values[first : first + _RUN]
        base, width = words[start], words[start + 1]
        start += 2
        if width == 0:
            run[:] = np.int64(base)
            continue
        mask, bit = ~np.uint64(0) >> (np.uint64(64) - width), np.uint64(start * 64)
        for i in range(len(run)):
            word, shift = bit >> np.uint64(6), bit & np.uint64(63)
            bits = words[word] >> shift | words[word + _ONE] << _ONE << (np.uint64(63) - shift)
            run[i] = np.int64(base + (bits & mask))
            bit += width
        start = int((np.int64(bit) + 63) >> 6)


@kernel
def in_millions(values: Ints) -> Ints:
    """Divide by a million, as from microseconds to seconds. Empty if any leaves a remainder."""
    if values[0] % _MILLION or values[-1] % _MILLION:
        return values[:0].copy()
    millions = np.empty(len(values), np.int64)
    for i in range(len(values)):
        millions[i] = values[i] // _MILLION
        if millions[i] * _MILLION != values[i]:
            return millions[:0]
    return millions


@kernel
def as_counts(values: Floats) -> Array:
    """Floats as int32, with -1 for NaN; empty if any other is negative, huge or a fraction."""
    counts = np.empty(len(values), np.int32)
    for i in range(len(values)):
        value = values[i]
        if math.isnan(value):
            counts[i] = -1
        elif math.copysign(1.0, value) > 0 and value < 2.0**31 and value == np.floor(value):
            counts[i] = value
        else:
            return counts[:0]
    return counts
