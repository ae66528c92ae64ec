"""What happens to a bucket's blocks after the shuffle."""

from collections import Counter
from collections.abc import Iterator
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
from tiewise.kernels.arrays import number_pairs, pair_buckets


@dataclass(frozen=True)
class Consolidator:
    merging: Merging
    grain: Grain

    def __call__(self, bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        if records := inbox.joined(Records):
            histories, counts = consolidate(records, self.merging)
            del records
            yield DRIVER, RowCounts(counts)
            yield from described(bucket, histories, self.grain)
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


def described(bucket: int, histories: Histories, grain: Grain) -> Iterator[Addressed]:
    """Yield the histories, if there are any, with the driver results that describe them."""
    if len(histories.a):
        yield bucket, histories
        yield DRIVER, RowCounts(Counter(ties=len(histories.a)))
        yield DRIVER, Timeline.of(histories.time, histories.duration, grain)
