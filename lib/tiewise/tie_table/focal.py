"""Build the graph, and pick out of the events what the later stages need: the focal ties."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.events.dataset import Events
from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Ints
from tiewise.tie_table.adjacency import Adjacency, build_adjacency
from tiewise.tie_table.hubs import SAMPLED_TIES, Degrees, Hubs, count_ties, hub_candidates
from tiewise.tie_table.sampling import HashSample, SampledEvents, sample_events
from tiewise.tie_table.windows import Windows

SAMPLE_SIZE = 50_000


class FocalTies(NamedTuple):
    histories: Blocks
    """All the ties between two subscribers, and perhaps a few others, in their buckets."""
    events: int
    held: tuple[Kept, ...]
    """To release once `histories` have been used."""
    sample: HashSample
    sampled: list[SampledEvents]
    hubs: Hubs


class _SampledEnds(NamedTuple):
    keys: Ints


class _FocalEvents(NamedTuple):
    number: int


def find_focal_ties(
    events: Events, subscribers: Blocks | None, windows: Windows, seed: int
) -> tuple[Adjacency, FocalTies]:
    """Without `subscribers` every tie is focal, and one pass over the events does everything."""
    if subscribers is not None:
        return _between_subscribers(events, subscribers, windows, seed)
    sample, timezone = HashSample.of(SAMPLE_SIZE, events.tie_count, seed), events.timezone
    graph = build_adjacency(
        events, None, windows, lambda ties: [(DRIVER, sample_events(ties, sample, timezone))]
    )
    return graph, FocalTies(
        events.blocks.only(Histories),
        events.event_count,
        (),
        sample,
        graph.blocks.driver_results(SampledEvents),
        Hubs.among(graph.largest_degrees, graph.mean_degree),
    )


def _between_subscribers(
    events: Events, subscribers: Blocks, windows: Windows, seed: int
) -> tuple[Adjacency, FocalTies]:
    """Most of an operator's ties lead to other networks. They go no further than the graph."""
    of_all_ties = HashSample.of(SAMPLED_TIES, events.tie_count, seed)

    def sample_ends(ties: Histories) -> Iterator[Addressed]:
        rows = of_all_ties.rows(ties.a, ties.b)
        yield DRIVER, _SampledEnds(np.concatenate([ties.a[rows], ties.b[rows]]))

    graph = build_adjacency(events, subscribers, windows, sample_ends)
    ends = np.concatenate([part.keys for part in graph.blocks.driver_results(_SampledEnds)])
    candidates, listed, timezone = hub_candidates(ends), graph.subscriber_filter, events.timezone
    sample = HashSample.of(SAMPLE_SIZE, graph.focal_estimate, seed)
    assert listed is not None

    def select(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
        for bucket, ties in blocks:
            rows = np.flatnonzero(listed.may_hold(ties.a))
            focal = ties.take(rows[listed.may_hold(ties.b[rows])])
            yield bucket, focal
            yield DRIVER, _FocalEvents(len(focal.time))
            yield DRIVER, sample_events(focal, sample, timezone)
            yield DRIVER, count_ties(candidates, ties)

    kept = events.blocks.only(Histories).map(select).keep()
    counted = [Degrees.summed(kept.driver_results(Degrees)), *graph.largest_degrees]
    return graph, FocalTies(
        kept,
        sum(part.number for part in kept.driver_results(_FocalEvents)),
        (kept,),
        sample,
        kept.driver_results(SampledEvents),
        Hubs.among(counted, graph.mean_degree),
    )
