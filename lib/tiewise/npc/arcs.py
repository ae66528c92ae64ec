"""Send each end of an edge to the bucket of its person, with the block of the other end.

Only a person's own bucket knows their block. So where people are divided into blocks, an edge
goes first to each end that may be measured, and from there, turned round, to the other end.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from tiewise.engine.serialisation import Addressed, Inbox, scatter, take
from tiewise.events.histories import Histories, Names
from tiewise.kernels.arrays import Array, Bools, Ints, key_buckets
from tiewise.kernels.jit import kernel
from tiewise.npc.population import OUTSIDERS, Population
from tiewise.npc.weights import Weighing


class Arcs(NamedTuple):
    """Edges as one of their people sees them. The periods of a tie follow each other, in order."""

    person: Ints
    partner_block: Array | None
    """None where people are not divided."""
    period: Array
    weight: Array
    same_tie: Bools
    """Whether the arc before it has the same two people."""


class UnlabelledArcs(NamedTuple):
    """Arcs of people who may be measured, before the partner's block is known."""

    person: Ints
    partner: Ints
    partner_may_be_measured: Bools
    period: Array
    weight: Array
    same_tie: Bools


def send_arcs(
    weighing: Weighing, population: Population, _: int, ties: Histories
) -> Iterator[Addressed]:
    tie, period, weight = weighing.weigh(ties)
    same_tie = np.diff(tie, prepend=-1) == 0
    keys = np.concatenate([ties.a, ties.b])
    end = np.concatenate([tie, tie + len(ties.a)])
    arcs: Arcs | UnlabelledArcs
    if population.is_divided:
        wanted = population.may_be_measured(keys)
        chosen = np.flatnonzero(wanted[end])
        end = end[chosen]
        other = end - len(ties.a)  # A negative position counts from the end, where `b` is.
        edges = (values.take(chosen, mode="wrap") for values in (period, weight, same_tie))
        arcs = UnlabelledArcs(keys[end], keys[other], wanted[other], *edges)
    else:
        arcs = Arcs(keys[end], None, *(np.tile(values, 2) for values in (period, weight, same_tie)))
    return _to_people(arcs, population)


def label_arcs(population: Population, bucket: int, inbox: Inbox) -> Iterator[Addressed]:
    sent = inbox.joined(UnlabelledArcs)
    if sent is None:
        return
    block = population.blocks_of(sent.person, inbox)
    edges = sent.period, sent.weight, sent.same_tie
    measured, mutual = block != OUTSIDERS, sent.partner_may_be_measured
    # An arc to someone who may be measured comes back labelled from that person's bucket.
    own = measured & ~mutual
    person = sent.person[own]
    outsiders = np.full(len(person), OUTSIDERS, np.int32)
    yield bucket, Arcs(person, outsiders, sent.period[own], sent.weight[own], sent.same_tie[own])
    yield from _to_people(Arcs(sent.partner, block, *edges), population, measured | mutual)


def send_names(population: Population, _: int, names: Names) -> Iterator[Addressed]:
    names = take(names, np.flatnonzero(population.may_be_measured(names.keys)))
    return scatter(names, key_buckets(names.keys, population.buckets), population.buckets)


def _to_people(
    arcs: Any, population: Population, chosen: Bools | None = None
) -> Iterator[Addressed]:
    """Do as `scatter` does. Reading each column in order is quicker than gathering it by bucket."""
    places = key_buckets(arcs.person, population.buckets)
    if chosen is not None:
        places[~chosen] = population.buckets
    offsets = _turn_into_places(places, population.buckets + 1)[:-1]
    columns = [None if column is None else _placed(column, places) for column in arcs]
    for bucket in np.flatnonzero(np.diff(offsets)).tolist():
        own = slice(offsets[bucket], offsets[bucket + 1])
        yield bucket, arcs._make(None if column is None else column[own] for column in columns)


@kernel
def _turn_into_places(labels: Ints, buckets: int) -> Ints:
    """Replace each label by its row's place in a stable sort, and return the labels' offsets."""
    offsets = np.zeros(buckets + 1, np.int64)
    for label in labels:
        offsets[label + 1] += 1
    cursor = np.cumsum(offsets)
    for row, label in enumerate(labels):
        labels[row] = cursor[label]
        cursor[label] += 1
    return np.cumsum(offsets)


@kernel
def _placed(values: Array, places: Ints) -> Array:
    out = np.empty_like(values)
    for row, place in enumerate(places):
        out[np.uint64(place)] = values[row]
    return out
