"""The set of subscribers, spread over the people's buckets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, scatter
from tiewise.engine.sharing import broadcast
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import People
from tiewise.events.side_tables import read_people
from tiewise.kernels.arrays import Bools, Ints, key_buckets
from tiewise.kernels.bloom_filter import BloomFilter


class _Listed(NamedTuple):
    people: int


@dataclass(frozen=True)
class SubscriberFilter:
    """A Bloom filter of the subscribers, in a form that a step can hold however large it is."""

    _fetch: Callable[[], BloomFilter]

    def may_hold(self, keys: Ints) -> Bools:
        """True for every subscriber, and for a few others."""
        return self._fetch().may_hold(keys)


class Subscribers(NamedTuple):
    blocks: Kept
    """One `People` block for each bucket, with no key twice."""
    listed: int
    filter: SubscriberFilter


def subscribers_of(events: Events, subscribers: Any) -> Blocks | None:
    """The people in the side table `subscribers`, or else those whom the records show served.

    None means that everyone is a subscriber.
    """
    if subscribers is not None:
        return read_people(events, subscribers, "--subscribers")
    if events.lost_served:
        raise InputError(
            "This DataFrame has events that `read_events` did not return with it, so who the "
            "operator serves is unknown. Give subscribers=, or read all the files in one call."
        )
    return events.blocks.only(People) if events.has_served else None


def spread_subscribers(people: Blocks, buckets: int) -> Subscribers:
    """Send each of `people` to their bucket, and build the filter of them all."""

    def send(_: int, block: People) -> Iterator[Addressed]:
        return scatter(block, key_buckets(block.keys, buckets), buckets)

    def distinct(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        if sent := inbox.joined(People):
            keys = pd.unique(sent.keys)
            yield bucket, People(keys)
            yield DRIVER, _Listed(len(keys))

    blocks = people.each(People, send).group(buckets, distinct).keep()
    listed = sum(part.people for part in blocks.driver_results(_Listed))
    size = BloomFilter.size_for(listed)
    parts = blocks.each(People, lambda _, block: [(DRIVER, BloomFilter.of(block.keys, size))])
    whole = BloomFilter.merged(parts.collect(BloomFilter), size)
    return Subscribers(blocks, listed, SubscriberFilter(broadcast(blocks.engine, whole)))
