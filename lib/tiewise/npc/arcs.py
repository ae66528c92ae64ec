"""Send each end of an edge to the bucket of its person, with the block of the other end.

Only a person's own bucket knows their block. So where people are divided into blocks, an edge
goes first to each end that may be measured, and from there, turned round, to the other end.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tiewise.engine.serialisation import Addressed, Inbox, scatter, take
from tiewise.events.histories import Histories, Names
from tiewise.kernels.arrays import Array, Bools, Ints, key_buckets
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
    return _to_people(arcs, arcs.person, population)


def label_arcs(population: Population, bucket: int, inbox: Inbox) -> Iterator[Addressed]:
    sent = inbox.joined(UnlabelledArcs)
    if sent is None:
        return
    block = population.blocks_of(sent.person, inbox)
    edges = sent.period, sent.weight, sent.same_tie
    measured, mutual = block != OUTSIDERS, sent.partner_may_be_measured
    # An arc to someone who may be measured comes back labelled from that person's bucket.
    to_outsiders = Arcs(sent.person, np.full_like(block, OUTSIDERS), *edges)
    yield bucket, take(to_outsiders, np.flatnonzero(measured & ~mutual))
    turned = Arcs(sent.partner, block, *edges)
    if not (needed := measured | mutual).all():
        turned = take(turned, np.flatnonzero(needed))
    yield from _to_people(turned, turned.person, population)


def send_names(population: Population, _: int, names: Names) -> Iterator[Addressed]:
    names = take(names, np.flatnonzero(population.may_be_measured(names.keys)))
    return _to_people(names, names.keys, population)


def _to_people(block: object, keys: Ints, population: Population) -> Iterator[Addressed]:
    return scatter(block, key_buckets(keys, population.buckets), population.buckets)
