"""What happens to a bucket's blocks after the shuffle."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, scatter, take
from tiewise.events.consolidation import Merging, consolidate, find_mailings
from tiewise.events.histories import Histories, Names, People
from tiewise.events.packing import Records
from tiewise.events.timeline import Grain, Timeline
from tiewise.input.records import Rejects, RowCounts
from tiewise.input.values.phones import count_styles
from tiewise.kernels.arrays import Floats, Ints, number_pairs, pair_buckets

_EVENTS_PER_TIMELINE = 1_000_000


@dataclass(frozen=True)
class Consolidator:
    merging: Merging

    def __call__(self, bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        if records := inbox.joined(Records):
            histories, counts = consolidate(records, self.merging)
            del records
            yield DRIVER, RowCounts(counts)
            yield bucket, histories
        if names := inbox.joined(Names):
            numbers, first_rows = number_pairs(names.keys, names.keys)
            distinct = take(names, first_rows)
            if not pc.all(pc.equal(names.text, distinct.text.take(numbers))).as_py():
                yield DRIVER, RowCounts(Counter(key_collisions=1))
            international, not_e164 = count_styles(distinct.text)
            yield DRIVER, RowCounts(Counter(international=international, not_e164=not_e164))
            yield bucket, distinct
        if served := inbox.joined(People):
            keys = np.unique(served.keys)
            yield bucket, People(keys)
            yield DRIVER, RowCounts(Counter(served=len(keys)))
        yield from ((bucket, rejects) for rejects in inbox.each(Rejects))


@dataclass(frozen=True)
class MailingFilter:
    """Sees each source's events of one second together, and passes the rest on by tie."""

    most: int
    deduplicate: bool
    buckets: int

    def __call__(self, bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        if records := inbox.joined(Records):
            mailed = find_mailings(records, self.most, self.deduplicate)
            yield DRIVER, RowCounts(Counter(mass_mailings=int(mailed.sum())))
            rest = take(records, np.flatnonzero(~mailed))
            yield from scatter(rest, pair_buckets(rest.a, rest.b, self.buckets), self.buckets)
        for kind in (Names, People, Rejects):
            yield from ((bucket, block) for block in inbox.each(kind))


def described(grain: Grain, blocks: Iterable[Addressed]) -> Iterator[Addressed]:
    """Pass a task's blocks on, less empty histories, with driver results that describe them.

    Small buckets share these results, so that the driver's work does not follow their number.
    """
    found, events = RowCounts(), 0
    waiting: list[tuple[Ints, Floats]] = []

    def timeline() -> Timeline:
        time, duration = map(np.concatenate, zip(*waiting, strict=True))
        waiting.clear()
        return Timeline.of(time, duration, grain)

    for bucket, block in blocks:
        if isinstance(block, RowCounts):
            found.add(block)
        elif not isinstance(block, Histories):
            yield bucket, block
        elif len(block.a):
            yield bucket, block
            found.counts["ties"] += len(block.a)
            waiting.append((block.time, block.duration))
            if (events := events + len(block.time)) >= _EVENTS_PER_TIMELINE:
                yield DRIVER, timeline()
                events = 0
    if waiting:
        yield DRIVER, timeline()
    yield DRIVER, found
