"""Hashing, grouping and ragged rows. Row r of a ragged array is `offsets[r]:offsets[r + 1]`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tiewise.kernels.jit import kernel

Array = NDArray[Any]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]


@kernel
def mix(value: Any) -> Any:
    """Scatter a 64-bit integer one-to-one over all uint64 (the SplitMix64 step)."""
    x = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def mix_pair(first: Any, second: Any) -> Any:
    return mix(mix(first) ^ np.uint64(second))


@kernel
def key_buckets(keys: Ints, buckets: int) -> Ints:
    """The bucket of each person."""
    out = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        out[i] = ((mix(keys[i]) >> np.uint64(32)) * np.uint64(buckets)) >> np.uint64(32)
    return out


@kernel
def pair_buckets(a: Ints, b: Ints, buckets: int) -> Ints:
    """The bucket of each tie. The pair is hashed, so a call centre fills no one bucket."""
    out = np.empty(len(a), np.int64)
    for i in range(len(a)):
        out[i] = ((mix_pair(a[i], b[i]) >> np.uint64(32)) * np.uint64(buckets)) >> np.uint64(32)
    return out


@kernel
def pair_lottery(a: Ints, b: Ints, seed: int) -> Floats:
    """A uniform number in [0, 1) for each tie, fixed by the tie and the seed alone."""
    out = np.empty(len(a), np.float64)
    for i in range(len(a)):
        out[i] = (mix_pair(mix_pair(seed, a[i]), b[i]) >> np.uint64(11)) * 2.0**-53
    return out


@kernel
def number_pairs(a: Ints, b: Ints) -> tuple[Ints, Ints]:
    """Number distinct pairs as they appear: each row's number, and each number's first row."""
    size = 2
    while size < len(a) + len(a) // 2 + 1:
        size *= 2
    slots = np.zeros(size, np.int32)
    numbers = np.empty(len(a), np.int64)
    first_rows = np.empty(len(a), np.int64)
    count = 0
    for row in range(len(a)):
        slot = np.int64(mix_pair(a[row], b[row]) & np.uint64(size - 1))
        while True:
            other = slots[slot] - 1
            if other < 0:
                slots[slot] = row + 1
                numbers[row] = count
                first_rows[count] = row
                count += 1
                break
            if a[other] == a[row] and b[other] == b[row]:
                numbers[row] = numbers[other]
                break
            slot = (slot + 1) & (size - 1)
    return numbers, first_rows[:count]


@kernel
def group_rows(labels: Ints, groups: int) -> tuple[Ints, Ints]:
    """A stable counting sort: the rows in order of label, and each label's offsets in them."""
    offsets = np.zeros(groups + 1, np.int64)
    for label in labels:
        offsets[label + 1] += 1
    for group in range(groups):
        offsets[group + 1] += offsets[group]
    cursor = offsets.copy()
    order = np.empty(len(labels), np.int64)
    for row in range(len(labels)):
        order[cursor[labels[row]]] = row
        cursor[labels[row]] += 1
    return order, offsets


@kernel
def take_ragged(offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The items of the chosen rows, and those rows' new offsets."""
    taken = np.zeros(len(rows) + 1, np.int64)
    for i in range(len(rows)):
        taken[i + 1] = taken[i] + offsets[rows[i] + 1] - offsets[rows[i]]
    items = np.empty(taken[-1], np.int64)
    for i in range(len(rows)):
        for step in range(taken[i + 1] - taken[i]):
            items[taken[i] + step] = offsets[rows[i]] + step
    return items, taken


def split_rows(labels: Ints, groups: int) -> Iterator[tuple[int, Ints]]:
    """Each label in use, with its rows."""
    order, offsets = group_rows(labels, groups)
    for label in np.flatnonzero(np.diff(offsets)).tolist():
        yield label, order[offsets[label] : offsets[label + 1]]


def row_of_item(offsets: Ints) -> Ints:
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
