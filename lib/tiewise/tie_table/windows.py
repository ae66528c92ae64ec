"""The sliding windows of dynamic overlap, as one bit each in a tie's mask."""

from typing import NamedTuple, Self

import numpy as np

from tiewise.errors import InputError
from tiewise.kernels.arrays import Array, Ints
from tiewise.kernels.jit import kernel

MAX_WINDOWS = 2000
WORD = 16
"""Bits in a word of a mask. Four months of default windows fit in one."""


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
        for item in range(offsets[row], offsets[row + 1]):
            for word in range(masks.shape[1]):
                add_bits(counts[row], word, masks[item, word])
    return counts


@kernel
def add_bits(counts: Array, word: int, bits: int) -> None:
    first = np.uint64(word * WORD)
    for bit in range(WORD):
        counts[first + np.uint64(bit)] += bits >> bit & 1


def set_bits(mask: Array, number: int) -> Array:
    """One mask as booleans."""
    return np.unpackbits(mask.astype("<u2").view(np.uint8), bitorder="little")[:number] > 0
