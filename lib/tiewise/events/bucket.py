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
from tiewise.events.parsing import Findings, Rejects
from tiewise.events.timeline import Grain, Timeline
from tiewise.kernels.arrays import number_pairs, pair_buckets


@dataclass(frozen=True)
class Consolidator:
    merging: Merging
    grain: Grain

    def __call__(self, bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        if records := inbox.joined(Records):
            histories, counts = consolidate(records, self.merging)
            del records
            yield DRIVER, Findings(counts)
            yield from described(bucket, histories, self.grain)
        if names := inbox.joined(Names):
            numbers, first_rows = number_pairs(names.keys, names.keys)
            distinct = take(names, first_rows)
            if not pc.all(pc.equal(names.text, distinct.text.take(numbers))).as_py():
                yield DRIVER, Findings(Counter(key_collisions=1))
            yield bucket, distinct
        if served := inbox.joined(People):
            yield bucket, People(np.unique(served.keys))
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
            yield DRIVER, Findings(Counter(mass_mailings=int(mailed.sum())))
            rest = take(records, np.flatnonzero(~mailed))
            yield from scatter(rest, pair_buckets(rest.a, rest.b, self.buckets), self.buckets)
        for kind in (Names, People, Rejects):
            yield from ((bucket, block) for block in inbox.each(kind))


def described(bucket: int, histories: Histories, grain: Grain) -> Iterator[Addressed]:
    """The histories, if there are any, with the notes that describe them."""
    if len(histories.a):
        yield bucket, histories
        yield DRIVER, Findings(Counter(ties=len(histories.a)))
        yield DRIVER, Timeline.of(histories.time, histories.duration, grain)
