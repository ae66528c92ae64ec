"""A Bloom filter of the subscribers, small enough for every task to hold.

Most of an operator's ties lead to other networks. The filter lets tasks drop those people's
side of a tie before the shuffle. The few that it lets through wrongly are dropped after it.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from tiewise.kernels.arrays import Bools, Hashes, Ints, key_buckets, mix
from tiewise.kernels.jit import kernel

_PEOPLE_PER_WORD = 4
_MAX_WORDS = 4 << 20


class BloomFilter(NamedTuple):
    """The words from `first` on. A bucket of people fills one run of the whole filter's words."""

    first: int
    words: Hashes

    @staticmethod
    def size_for(people: int) -> int:
        return min(people // _PEOPLE_PER_WORD + 1, _MAX_WORDS)

    @classmethod
    def of(cls, keys: Ints, size: int) -> Self:
        places = key_buckets(keys, size)
        first = int(places.min())
        words = np.zeros(places.max() - first + 1, np.uint64)
        np.bitwise_or.at(words, places - first, _signatures(keys))
        return cls(first, words)

    @classmethod
    def merged(cls, parts: Iterable[Self], size: int) -> Self:
        words = np.zeros(size, np.uint64)
        for part in parts:
            words[part.first : part.first + len(part.words)] |= part.words
        return cls(0, words)

    def may_hold(self, keys: Ints) -> Bools:
        signatures = _signatures(keys)
        held: Bools = self.words.take(key_buckets(keys, len(self.words))) & signatures == signatures
        return held


@kernel
def _signatures(keys: Ints) -> Hashes:
    """Five bits of a word, from the half of the hash that did not choose the word."""
    out = np.zeros(len(keys), np.uint64)
    for i in range(len(keys)):
        scattered = mix(keys[i])
        for shift in range(0, 30, 6):
            out[i] |= np.uint64(1) << (scattered >> np.uint64(shift) & np.uint64(63))
    return out
