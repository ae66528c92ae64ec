"""The overlap join: each focal tie is measured in the bucket of its person with more neighbours.

A neighbour list goes to a bucket once, however many ties it has there, and a hub's never moves.
In a dense graph nearly every list goes to every bucket, so a bucket holds its own lists and
those from one other bucket at a time.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, concatenate, scatter, take
from tiewise.errors import InputError
from tiewise.kernels.arrays import Array, Floats, Ints, key_buckets, pair_buckets, split_rows
from tiewise.tie_table.adjacency import Adjacency, DegreeMessages
from tiewise.tie_table.egos import Egos, find
from tiewise.tie_table.overlap import Hosts
from tiewise.tie_table.rhythm import daily_divergences
from tiewise.tie_table.sampling import HashSample, SampledOverlaps
from tiewise.tie_table.signatures import Signatures

_NO_SAMPLE = HashSample(0, 0)
_NOBODY = np.empty(0, np.int64)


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
    adjacency: Adjacency,
    tie_buckets: int,
    keep_series: bool,
    sample: HashSample = _NO_SAMPLE,
    hubs: Ints = _NOBODY,
    merged: int = 1,
) -> Blocks:
    """Send `NeighbourhoodFeatures` to the ties, and a `Tally` and the `sample` to the driver.

    The ties' buckets are taken as coarsened by the factor `merged`. `Signatures` pass through,
    so that the adjacency can be released.
    """
    buckets, active_windows = adjacency.buckets, adjacency.active_windows

    def visit(_: int, inbox: Inbox) -> Iterator[Addressed]:
        egos, messages = inbox.joined(Egos), inbox.joined(DegreeMessages)
        if egos is None or messages is None or not len(egos.keys):
            return
        rows = find(messages.person, egos.keys)
        fewer = messages.neighbour_degree - egos.degrees[rows]
        goes = (rows >= 0) & ((fewer > 0) | ((fewer == 0) & (messages.person < messages.neighbour)))
        rows, hosts = rows[goes], messages.neighbour[goes]
        for bucket, ties in split_rows(key_buckets(hosts, buckets), buckets):
            visitor_rows, visitors = pd.factorize(rows[ties])
            yield bucket, _Visits(egos.take(visitors), visitor_rows, hosts[ties])

    def receive(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        yield from ((bucket, people) for people in inbox.each(Signatures))
        egos = inbox.joined(Egos)
        if egos is None:
            return
        hosts = Hosts(egos, hubs, active_windows, keep_series)
        parts = [_measure(hosts, visits) for visits in inbox.each(_Visits)]
        if not parts:
            return
        ties = concatenate(parts)
        yield from scatter(ties, pair_buckets(ties.a, ties.b, tie_buckets) // merged, tie_buckets)
        common = ties.common_neighbours
        yield (
            DRIVER,
            Tally(len(common), int((common > 0).sum()), int(common.sum()), hosts.from_hubs),
        )
        sampled = SampledOverlaps(*(getattr(ties, name) for name in SampledOverlaps._fields))
        yield DRIVER, take(sampled, sample.rows(ties.a, ties.b))

    visits = adjacency.blocks.only(Egos, DegreeMessages).group(buckets, visit)
    hosts = adjacency.blocks.only(Egos, Signatures)
    return (visits + hosts).group(buckets, receive, streamed=_Visits)


def tally_of(measured: Kept, adjacency: Adjacency) -> Tally:
    """Add up the tallies of `measure_neighbourhoods`, and refuse a graph with no focal tie."""
    if not (tallies := measured.driver_results(Tally)):
        raise InputError(
            f"No tie joins two of the {adjacency.people:,} subscribers, so the table would be "
            "empty. Give a fuller list with --subscribers."
        )
    return Tally(*np.sum(tallies, axis=0).tolist())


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
