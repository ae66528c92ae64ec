"""The sliding windows of dynamic overlap, as one bit each in a tie's mask."""

from typing import NamedTuple, Self

import numpy as np

from tiewise.errors import InputError
from tiewise.kernels.arrays import Array, Ints
from tiewise.kernels.jit import kernel

MAX_WINDOWS = 2000
WORD = 16
"""Bits in a word of a mask. Four months of default windows fit in one."""
_BITS_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view("<i8")
_ADDED_AT_ONCE = 127
"""No byte of a sum then overflows, nor reaches its sign."""


class Windows(NamedTuple):
    """Window k is [start + k·step, start + k·step + width), in microseconds."""

    start: int
    width: int
    step: int
    number: int

    @classmethod
    def within(cls, start: int, end: int, width: int, step: int) -> Self:
        """All the windows that fit; a shorter observation is one window."""
        if end - start < width:
            return cls(start, end - start + 1, step, 1)
        number = (end - start - width) // step + 1
        if number > MAX_WINDOWS:
            raise InputError(
                f"--window and --step give {number:,} windows, and the limit is {MAX_WINDOWS:,}. "
                "Use a longer --step, or narrow the observation with --start and --end."
            )
        return cls(start, width, step, number)

    @property
    def end(self) -> int:
        """When the last window closes."""
        return self.start + (self.number - 1) * self.step + self.width

    def masks(self, offsets: Ints, time: Ints) -> Array:
        """For each tie, the windows in which it has an event."""
        return _masks(offsets, time, *self)


@kernel
def _masks(offsets: Ints, time: Ints, start: int, width: int, step: int, number: int) -> Array:
    masks = np.zeros((len(offsets) - 1, (number + WORD - 1) // WORD), np.uint16)
    for tie in range(len(masks)):
        unset = 0
        for event in range(offsets[tie], offsets[tie + 1]):
            elapsed = time[event] - start
            after = min(elapsed // step + 1, number)
            for window in range(max(unset, (elapsed - width) // step + 1), after):
                masks[tie, window // WORD] |= 1 << window % WORD
            unset = after
    return masks


@kernel
def window_counts(offsets: Ints, masks: Array) -> Array:
    """For each ragged row of masks, how many have each bit set. Padded to whole words."""
    counts = np.zeros((len(offsets) - 1, masks.shape[1] * WORD), np.int32)
    for row in range(len(counts)):
        count_bits(counts, row, masks, offsets[row], offsets[row + 1])
    return counts


@kernel
def count_bits(counts: Array, row: int, masks: Array, first: int, last: int) -> None:
    """Add the bits of `masks[first:last]` to `counts[row]`, eight at a time as bytes of a sum."""
    for word in range(masks.shape[1]):
        for start in range(first, last, _ADDED_AT_ONCE):
            low = high = 0
            for item in range(start, min(start + _ADDED_AT_ONCE, last)):
                low += _BITS_AS_BYTES[masks[item, word] & 255]
                high += _BITS_AS_BYTES[masks[item, word] >> 8]
            for bit in range(8):
                counts[row, word * WORD + bit] += low >> 8 * bit & 255
                counts[row, word * WORD + 8 + bit] += high >> 8 * bit & 255


def set_bits(mask: Array, number: int) -> Array:
    """One mask as booleans."""
    return np.unpackbits(mask.astype("<u2").view(np.uint8), bitorder="little")[:number] > 0
