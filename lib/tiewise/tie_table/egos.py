"""People with their neighbours: the adjacency blocks that overlap is computed from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tiewise.events.histories import Histories, Names
from tiewise.kernels.arrays import (
    Array,
    Bools,
    Ints,
    group_rows,
    key_buckets,
    number_pairs,
    take_ragged,
)
from tiewise.kernels.jit import kernel


class Arcs(NamedTuple):
    """Ties as seen from one end, on their way to that person's bucket."""

    person: Ints
    neighbour: Ints
    masks: Array
    may_be_focal: Bools
    contacts: Array
    calls: Array
    """How many of the tie's events the person began."""
    hours: Array
    """The hour of day of each of those events, arc after arc."""


class Egos(NamedTuple):
    keys: Ints
    offsets: Ints
    neighbours: Ints
    masks: Array
    """For each neighbour, the windows in which that tie is active."""
    events: Ints
    hourly_counts: Array
    names: pa.Array | None

    @property
    def degrees(self) -> Array:
        return np.diff(self.offsets).astype(np.int32)

    def take(self, rows: Ints) -> Egos:
        arcs, offsets = take_ragged(self.offsets, rows)
        return Egos(
            self.keys[rows],
            offsets,
            self.neighbours.take(arcs),
            self.masks.take(arcs, axis=0),
            self.events.take(rows),
            self.hourly_counts.take(rows, axis=0),
            None if self.names is None else self.names.take(rows),
        )


def find(keys: Ints, among: Ints) -> Ints:
    """Where each key is in `among`, which holds none twice, or -1."""
    return pd.Index(among).get_indexer(pd.Index(keys))


def find_ties(a: Ints, b: Ints, among_a: Ints, among_b: Ints) -> Ints:
    """Where each pair is among the others, which must hold them all and none twice."""
    numbers, _ = number_pairs(np.concatenate([among_a, a]), np.concatenate([among_b, b]))
    return numbers[len(among_a) :]


def arcs_by_bucket(
    ties: Histories,
    masks: Array,
    hours: Ints,
    wanted: tuple[Bools, Bools],
    directed: bool,
    buckets: int,
) -> Iterator[tuple[int, Arcs]]:
    """The arcs from the `wanted` ends (a, b) of each tie, by their person's bucket."""
    # Arc 2i is tie i seen from a, and arc 2i + 1 is the same tie seen from b.
    ends = np.column_stack([ties.a, ties.b]).ravel()
    chosen = np.flatnonzero(np.column_stack(wanted).ravel())
    order, bounds = group_rows(key_buckets(ends.take(chosen), buckets), buckets)
    may_be_focal = wanted[0] & wanted[1]
    contacts = np.diff(ties.offsets).astype(np.int32)
    hour_of_day = (hours % 24).astype(np.uint8)
    for bucket in np.flatnonzero(np.diff(bounds)).tolist():
        arcs = chosen.take(order[bounds[bucket] : bounds[bucket + 1]])
        yield (
            bucket,
            Arcs(
                ends.take(arcs),
                ends.take(arcs ^ 1),
                masks.take(arcs >> 1, axis=0),
                may_be_focal.take(arcs >> 1),
                contacts.take(arcs >> 1),
                *_calls_begun(arcs, ties.offsets, ties.forward, hour_of_day, directed),
            ),
        )


@kernel
def _calls_begun(
    arcs: Ints, offsets: Ints, forward: Bools, hour_of_day: Array, directed: bool
) -> tuple[Array, Array]:
    most = 0
    for arc in arcs:
        most += offsets[(arc >> 1) + 1] - offsets[arc >> 1]
    calls, hours = np.empty(len(arcs), np.int32), np.empty(most, np.uint8)
    filled = 0
    for i in range(len(arcs)):
        before, tie, from_b = filled, arcs[i] >> 1, arcs[i] & 1
        for event in range(offsets[tie], offsets[tie + 1]):
            hours[filled] = hour_of_day[event]
            filled += forward[event] != from_b or not directed
        calls[i] = filled - before
    return calls, hours[:filled]


def gather(arcs: Arcs, members: Ints | None, names: Names | None) -> tuple[Egos, Ints]:
    """The egos of one bucket, `members` only if given, and the arc behind each neighbour."""
    rows, keys = pd.factorize(arcs.person)
    hourly_counts = _hourly_counts(rows, arcs.calls, arcs.hours, len(keys))
    events = np.bincount(rows, arcs.contacts, len(keys)).astype(np.int64)
    order, offsets = group_rows(rows, len(keys))
    if members is not None:
        kept = np.flatnonzero(find(keys, members) >= 0)
        positions, offsets = take_ragged(offsets, kept)
        keys, events, hourly_counts = keys[kept], events[kept], hourly_counts[kept]
        order = order.take(positions)
    egos = Egos(
        keys,
        offsets,
        arcs.neighbour.take(order),
        arcs.masks.take(order, axis=0),
        events,
        hourly_counts,
        None if names is None else names.text.take(find(keys, names.keys)),
    )
    return egos, order


@kernel
def _hourly_counts(rows: Ints, calls: Array, hours: Array, people: int) -> Array:
    counts = np.zeros((people, 24), np.int32)
    event = 0
    for arc in range(len(rows)):
        for _ in range(calls[arc]):
            counts[rows[arc], hours[event]] += 1
            event += 1
    return counts
