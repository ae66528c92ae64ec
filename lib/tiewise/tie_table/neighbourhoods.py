"""The overlap join: each focal tie is measured in the bucket of its person with more neighbours.

A neighbour list goes to a bucket once, however many ties it has there, and a hub's never moves.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.engine.blocks import Blocks
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, concatenate, scatter, take
from tiewise.kernels.arrays import Array, Floats, Ints, key_buckets, pair_buckets, split_rows
from tiewise.tie_table.adjacency import Adjacency, DegreeMessages
from tiewise.tie_table.draw import Draw, SampledOverlaps
from tiewise.tie_table.egos import Egos, find
from tiewise.tie_table.overlap import Hosts
from tiewise.tie_table.rhythm import daily_divergences


class NeighbourhoodFeatures(NamedTuple):
    """The columns of focal ties that depend on other ties. `a` and `b` are keys, with a < b."""

    a: Ints
    b: Ints
    name_a: pa.Array | None
    name_b: pa.Array | None
    """Text ids in text order, which need not be the keys' order. The counts follow them."""
    degree_a: Array
    degree_b: Array
    events_a: Ints
    events_b: Ints
    daily_jsd: Floats
    daily_jsd_corrected: Floats
    common_neighbours: Array
    overlap: Floats
    dynamic_overlap: Floats
    overlap_series: Floats | None


class Tally(NamedTuple):
    focal_ties: int
    embedded_ties: int
    common_neighbours: int
    from_hubs: int


class _Visits(NamedTuple):
    visitors: Egos
    rows: Ints
    """For each tie, its visitor."""
    hosts: Ints
    """For each tie, its host's key."""


def measure_neighbourhoods(
    adjacency: Adjacency, tie_buckets: int, keep_series: bool, draw: Draw
) -> Blocks:
    """Send `NeighbourhoodFeatures` to the ties, and a `Tally` and a sample to the driver."""
    buckets, hubs, active_windows = adjacency.buckets, adjacency.hubs, adjacency.active_windows

    def visit(_: int, inbox: Inbox) -> Iterator[Addressed]:
        egos, notices = inbox.joined(Egos), inbox.joined(DegreeMessages)
        if egos is None or notices is None or not len(egos.keys):
            return
        rows = find(notices.person, egos.keys)
        fewer = notices.neighbour_degree - egos.degrees[rows]
        goes = (rows >= 0) & ((fewer > 0) | ((fewer == 0) & (notices.person < notices.neighbour)))
        rows, hosts = rows[goes], notices.neighbour[goes]
        for bucket, ties in split_rows(key_buckets(hosts, buckets), buckets):
            visitor_rows, visitors = pd.factorize(rows[ties])
            yield bucket, _Visits(egos.take(visitors), visitor_rows, hosts[ties])

    def receive(_: int, inbox: Inbox) -> Iterator[Addressed]:
        egos = inbox.joined(Egos)
        if egos is None:
            return
        hosts = Hosts(egos, hubs, active_windows, keep_series)
        parts = [_measure(hosts, visits) for visits in inbox.each(_Visits)]
        if not parts:
            return
        ties = concatenate(parts)
        yield from scatter(ties, pair_buckets(ties.a, ties.b, tie_buckets), tie_buckets)
        common = ties.common_neighbours
        yield (
            DRIVER,
            Tally(len(common), int((common > 0).sum()), int(common.sum()), hosts.from_hubs),
        )
        sampled = SampledOverlaps(*(getattr(ties, name) for name in SampledOverlaps._fields))
        yield DRIVER, take(sampled, draw.rows(ties.a, ties.b))

    visits = adjacency.blocks.group(buckets, visit)
    return (visits + adjacency.blocks.only(Egos)).group(buckets, receive)


def _measure(hosts: Hosts, visits: _Visits) -> NeighbourhoodFeatures:
    visitors, rows = visits.visitors, visits.rows
    egos, host_rows = hosts.egos, hosts.rows_of(visits.hosts)
    keys = visitors.keys[rows]
    if visitors.names is None or egos.names is None:
        visitor_first = keys < visits.hosts
        names = None, None
    else:
        visitor, host = visitors.names.take(rows), egos.names.take(host_rows)
        is_less = pc.less(visitor, host)
        visitor_first = is_less.to_numpy(zero_copy_only=False)
        names = pc.if_else(is_less, visitor, host), pc.if_else(is_less, host, visitor)

    def in_order(of_visitors: Array, of_hosts: Array) -> tuple[Array, Array]:
        one, other = of_visitors[rows], of_hosts[host_rows]
        return np.where(visitor_first, one, other), np.where(visitor_first, other, one)

    return NeighbourhoodFeatures(
        np.minimum(keys, visits.hosts),
        np.maximum(keys, visits.hosts),
        *names,
        *in_order(visitors.degrees, egos.degrees),
        *in_order(visitors.events, egos.events),
        *daily_divergences(visitors.hourly_counts, rows, egos.hourly_counts, host_rows),
        **hosts.overlaps(visitors, rows, host_rows)._asdict(),
    )
