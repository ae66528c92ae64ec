"""The first shuffle of the overlap join: from ties to each subscriber's neighbours."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tiewise.clock import local_hours
from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, scatter, take
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import Histories, Names, People
from tiewise.kernels.arrays import Array, Bools, Ints, key_buckets, pair_lottery, row_of_item
from tiewise.kernels.bloom_filter import BloomFilter
from tiewise.tie_table.egos import Arcs, arcs_by_bucket, gather
from tiewise.tie_table.subscribers import spread_subscribers
from tiewise.tie_table.windows import WORD, Windows, set_bits

ARCS_PER_BUCKET = 4_000_000
HUBS = 10
_HUB_SAMPLE = 200_000
_MASK_WORDS_AT_ONCE = 32_000_000


class DegreeMessages(NamedTuple):
    """A subscriber tells each neighbour who may be one too how many neighbours it has."""

    person: Ints
    neighbour: Ints
    neighbour_degree: Array


class _Survey(NamedTuple):
    active_windows: Array
    sampled_ends: Ints


class _Census(NamedTuple):
    people: int
    arcs: int
    notices: int


@dataclass(frozen=True)
class Adjacency:
    blocks: Kept
    """`Egos` in their own bucket, and `DegreeMessages` addressed to the neighbours' buckets."""
    buckets: int
    sieve: BloomFilter | None
    """None if every tie is focal."""
    people: int
    """The subscribers who have an event."""
    focal_estimate: int
    """The number of focal ties, or a little more."""
    active_windows: Bools
    hubs: Ints
    """The people with the most ties, going by a sample where the graph is large."""
    largest_degree: int


def build_adjacency(
    events: Events, subscribers: Blocks | None, windows: Windows, seed: int
) -> Adjacency:
    words = (windows.number - 1) // WORD + 1
    load = 2 * events.tie_count * (1 + words // 2) + events.event_count // 32
    buckets = events.engine.buckets_for(load, ARCS_PER_BUCKET)
    members = spread_subscribers(subscribers, buckets) if subscribers else None
    sieve = members.sieve if members else None
    timezone, directed = events.timezone, events.directed
    hub_share = min(1.0, _HUB_SAMPLE / events.tie_count)

    def send_arcs(bucket_ties: Histories) -> Iterator[Addressed]:
        for ties in _in_runs(bucket_ties, _MASK_WORDS_AT_ONCE // words):
            masks = windows.masks(ties.offsets, ties.time)
            everyone = np.ones(len(ties.a), bool)
            wanted = (sieve.may_hold(ties.a), sieve.may_hold(ties.b)) if sieve else (everyone,) * 2
            hours = local_hours(ties.time, timezone)
            yield from arcs_by_bucket(ties, masks, hours, wanted, directed, buckets)
            drawn = pair_lottery(ties.a, ties.b, seed) < hub_share
            ends = np.concatenate([ties.a[drawn], ties.b[drawn]])
            yield DRIVER, _Survey(np.bitwise_or.reduce(masks), ends)

    def send(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
        for _, block in blocks:
            if isinstance(block, Names):
                names = take(block, np.flatnonzero(sieve.may_hold(block.keys))) if sieve else block
                yield from scatter(names, key_buckets(names.keys, buckets), buckets)
            else:
                yield from send_arcs(block)

    def assemble(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        arcs, listed = inbox.joined(Arcs), inbox.joined(People)
        if arcs is None or (sieve and listed is None):
            return
        egos, may_be_focal = gather(arcs, listed.keys if listed else None, inbox.joined(Names))
        rows = row_of_item(egos.offsets)[may_be_focal]
        notices = DegreeMessages(egos.neighbours[may_be_focal], egos.keys[rows], egos.degrees[rows])
        yield bucket, egos
        yield from scatter(notices, key_buckets(notices.person, buckets), buckets)
        yield DRIVER, _Census(len(egos.keys), len(egos.neighbours), len(rows))

    sent = events.blocks.only(Histories, Names).map(send)
    blocks = (sent + members.blocks if members else sent).group(buckets, assemble).keep()
    census = _Census(*np.sum([(0, 0, 0), *blocks.driver_results(_Census)], axis=0).tolist())
    if members:
        members.blocks.release()
        _check_matches(census, members.listed, events.tie_count)

    surveys = blocks.driver_results(_Survey)
    active = np.bitwise_or.reduce([survey.active_windows for survey in surveys])
    keys, counts = np.unique(np.concatenate([s.sampled_ends for s in surveys]), return_counts=True)
    return Adjacency(
        blocks,
        buckets,
        sieve,
        people=census.people,
        focal_estimate=census.notices // 2,
        active_windows=set_bits(active, windows.number),
        hubs=keys[np.argsort(-counts, kind="stable")[:HUBS]],
        largest_degree=round(counts.max() / hub_share),
    )


def _in_runs(ties: Histories, length: int) -> Iterator[Histories]:
    for first in range(0, len(ties.a), length):
        last = min(first + length, len(ties.a))
        yield ties if last - first == len(ties.a) else ties.take(np.arange(first, last))


def _check_matches(census: _Census, listed: int, ties: int) -> None:
    """A long list may cover a small extract, and a short one a large graph, but not neither."""
    if census.people == 0 or (census.people < listed / 10 and census.arcs < ties / 10):
        raise InputError(
            f"Only {census.people:,} of the {listed:,} ids in --subscribers appear in the events. "
            "Check that both files write ids alike (country prefix, leading zeros), and that the "
            "id is the list's first column."
        )
