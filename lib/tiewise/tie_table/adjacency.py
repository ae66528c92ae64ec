"""The first shuffle of the overlap join: from ties to each subscriber's neighbours."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tiewise.clock import local_hours
from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, scatter, take
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import Histories, Names, People
from tiewise.kernels.arrays import Array, Bools, Ints, key_buckets, row_of_item
from tiewise.tie_table.batches import in_batches
from tiewise.tie_table.egos import Arcs, arcs_by_bucket, gather
from tiewise.tie_table.hubs import MOST_HUBS, Degrees
from tiewise.tie_table.signatures import Signatures
from tiewise.tie_table.subscribers import SubscriberFilter, spread_subscribers
from tiewise.tie_table.windows import WORD, Windows, set_bits

ARCS_PER_BUCKET = 4_000_000
_MASK_WORDS_AT_ONCE = 32_000_000
_EVENTS_AT_ONCE = 500_000


class DegreeMessages(NamedTuple):
    """A subscriber tells each neighbour who may be one too how many neighbours it has."""

    person: Ints
    neighbour: Ints
    neighbour_degree: Array


class _ActiveWindows(NamedTuple):
    mask: Array


class _Counts(NamedTuple):
    people: int
    arcs: int
    messages: int


@dataclass(frozen=True)
class Adjacency:
    blocks: Kept
    """`Egos` and `Signatures` in their own bucket, and `DegreeMessages` in the neighbours'."""
    buckets: int
    subscriber_filter: SubscriberFilter | None
    """None if every tie is focal."""
    people: int
    """The number of subscribers who have an event."""
    mean_degree: float
    focal_estimate: int
    """The number of focal ties, or a little more."""
    active_windows: Bools

    @property
    def largest_degrees(self) -> list[Degrees]:
        """The subscribers with the most ties in each bucket."""
        return self.blocks.driver_results(Degrees)


def build_adjacency(
    events: Events,
    subscribers: Blocks | None,
    windows: Windows,
    inspect: Callable[[Histories], Iterable[Addressed]] = lambda _: (),
) -> Adjacency:
    """Gather each subscriber's neighbours. Without `subscribers`, everyone is one.

    `inspect` sees every tie on the way, and may address results to the driver.
    """
    words = (windows.number - 1) // WORD + 1
    load = 2 * events.tie_count * (1 + words // 2) + events.event_count // 32
    buckets = events.engine.buckets_for(load, ARCS_PER_BUCKET)
    members = spread_subscribers(subscribers, buckets) if subscribers else None
    listed = members.filter if members else None
    timezone, directed = events.timezone, events.directed

    def may_be_listed(keys: Ints) -> Bools:
        return listed.may_hold(keys) if listed else np.ones(len(keys), bool)

    def send(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
        histories = (block for _, block in blocks)
        for ties in in_batches(histories, _EVENTS_AT_ONCE, _MASK_WORDS_AT_ONCE // words):
            masks = windows.masks(ties.offsets, ties.time)
            wanted = may_be_listed(ties.a), may_be_listed(ties.b)
            hours = local_hours(ties.time, timezone)
            yield from arcs_by_bucket(ties, masks, hours, wanted, directed, buckets)
            yield DRIVER, _ActiveWindows(np.bitwise_or.reduce(masks))
            yield from inspect(ties)

    def send_names(_: int, names: Names) -> Iterator[Addressed]:
        names = take(names, np.flatnonzero(may_be_listed(names.keys)))
        return scatter(names, key_buckets(names.keys, buckets), buckets)

    # Only `send` needs the filter, which is too large to travel with every step.
    has_list = members is not None

    def assemble(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        arcs, people = inbox.joined(Arcs), inbox.joined(People)
        if arcs is None or (has_list and people is None):
            return
        egos, order = gather(arcs, people.keys if people else None, inbox.joined(Names))
        may_be_focal, degrees = arcs.may_be_focal.take(order), egos.degrees
        rows = row_of_item(egos.offsets)[may_be_focal]
        messages = DegreeMessages(egos.neighbours[may_be_focal], egos.keys[rows], degrees[rows])
        yield bucket, egos
        yield bucket, Signatures.of(egos, arcs.contacts.take(order))
        yield from scatter(messages, key_buckets(messages.person, buckets), buckets)
        yield DRIVER, _Counts(len(egos.keys), len(egos.neighbours), len(rows))
        yield DRIVER, Degrees(egos.keys, degrees).largest(MOST_HUBS)

    sent = events.blocks.only(Histories).map(send)
    if events.ids.is_text:
        sent += events.blocks.each(Names, send_names)
    blocks = (sent + members.blocks if members else sent).group(buckets, assemble).keep()
    counts = _Counts(*np.sum([(0, 0, 0), *blocks.driver_results(_Counts)], axis=0).tolist())
    if members:
        members.blocks.release()
        _check_matches(counts, members.listed, events.tie_count)

    active = np.bitwise_or.reduce([part.mask for part in blocks.driver_results(_ActiveWindows)])
    return Adjacency(
        blocks,
        buckets,
        listed,
        people=counts.people,
        mean_degree=counts.arcs / counts.people,
        focal_estimate=counts.messages // 2,
        active_windows=set_bits(active, windows.number),
    )


def _check_matches(counts: _Counts, listed: int, ties: int) -> None:
    """A long list may cover a small extract, and a short one a large graph, but not neither."""
    if counts.people == 0 or (counts.people < listed / 10 and counts.arcs < ties / 10):
        raise InputError(
            f"Only {counts.people:,} of the {listed:,} ids in --subscribers appear in the events. "
            "Check that both files write ids alike (country prefix, leading zeros), and that the "
            "id is the list's first column."
        )
