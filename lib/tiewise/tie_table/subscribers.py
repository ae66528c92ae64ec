"""The set of subscribers, spread over the people's buckets."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, scatter
from tiewise.events.histories import People
from tiewise.kernels.arrays import key_buckets
from tiewise.kernels.bloom_filter import BloomFilter


class _Listed(NamedTuple):
    people: int


class Subscribers(NamedTuple):
    blocks: Kept
    """One `People` block for each bucket, with no key twice."""
    listed: int
    sieve: BloomFilter


def spread_subscribers(people: Blocks, buckets: int) -> Subscribers:
    def send(_: int, block: People) -> Iterator[Addressed]:
        return scatter(block, key_buckets(block.keys, buckets), buckets)

    def distinct(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        if sent := inbox.joined(People):
            keys = pd.unique(sent.keys)
            yield bucket, People(keys)
            yield DRIVER, _Listed(len(keys))

    blocks = people.each(People, send).group(buckets, distinct).keep()
    listed = sum(note.people for note in blocks.driver_results(_Listed))
    size = BloomFilter.size_for(listed)
    parts = blocks.each(People, lambda _, block: [(DRIVER, BloomFilter.of(block.keys, size))])
    return Subscribers(blocks, listed, BloomFilter.merged(parts.collect(BloomFilter), size))
