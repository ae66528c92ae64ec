"""The exact null models. Tasks share the draws, and each holds every period's graph."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.resources import memory_bytes
from tiewise.engine.serialisation import Addressed, Inbox, take
from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Floats, Ints, key_buckets, split_rows
from tiewise.npc.columns import SIMILARITIES
from tiewise.npc.counts import run_offsets
from tiewise.npc.nulls.graphs import Edges, Graphs, Roster, WholeEgonets
from tiewise.npc.nulls.standing import Chance, Standing, add_draw, empty_tally, mean_and_sd
from tiewise.npc.nulls.swaps import ATTEMPTS_PER_EDGE, Rewiring
from tiewise.npc.observation import Census, Comparisons
from tiewise.npc.population import Population
from tiewise.npc.random import shuffle_each, streams_of
from tiewise.npc.settings import PersistenceSettings
from tiewise.npc.weights import Weighing

_EDGE_DRAWS_PER_TASK = 1_000_000
_TASK_BYTES_PER_EDGE, _TASK_BYTES_PER_ROW = 80, 160
_SHARE_OF_MEMORY = 0.7
_REWIRING, _SHUFFLING = range(2)


class Tally(NamedTuple):
    """One task's draws of one similarity."""

    similarity: str
    rows: Ints
    people: Ints
    """The tally of each person's mean over their rows."""
    kept: Ints | None
    """With Jaccard, the tally of the common partners over the smaller degree."""


def draw_tallies(
    ties: Blocks,
    rosters: Blocks,
    weighing: Weighing,
    population: Population,
    settings: PersistenceSettings,
    census: Census,
) -> Blocks:
    """`Tally` blocks for the people's buckets."""
    tasks = _count_tasks(ties.engine, census, settings)

    def send_edges(_: int, histories: Histories) -> Iterator[Addressed]:
        tie, period, weight = weighing.weigh(histories)
        wanted = population.may_be_measured(histories.a) | population.may_be_measured(histories.b)
        edges = Edges(histories.a[tie], histories.b[tie], period, weight)
        yield 0, take(edges, np.flatnonzero(wanted[tie] & (period < weighing.periods)))

    def share_graphs(_: int, inbox: Inbox) -> Iterator[Addressed]:
        edges, roster = inbox.joined(Edges), inbox.joined(Roster)
        if edges and roster:
            graphs = Graphs.of(edges, roster, weighing.periods)
            yield from ((task, graphs) for task in range(tasks))

    graphs = (ties.each(Histories, send_edges) + rosters).group(1, share_graphs)
    return graphs.group(tasks, partial(_draw, settings, tasks, population.buckets))


def chance_from_tallies(observed: Comparisons, inbox: Inbox, draws: int) -> Chance:
    measures = np.diff(observed.people.offsets)
    rows = {name: empty_tally(len(observed.common)) for name in SIMILARITIES}
    people = {name: empty_tally(len(measures)) for name in SIMILARITIES}
    kept = empty_tally(len(observed.common))
    for tally in inbox.each(Tally):
        rows[tally.similarity] += tally.rows
        people[tally.similarity] += tally.people
        if tally.kept is not None:
            kept += tally.kept
    similarities, inflation = {}, {}
    for name in SIMILARITIES:
        similarities[name] = Standing.among_draws(getattr(observed, name), rows[name], draws)
        apart = np.add.reduceat(similarities[name].null_sd ** 2, observed.people.offsets[:-1])
        together = (mean_and_sd(people[name], draws)[1] * measures) ** 2
        inflation[name] = np.maximum(together / np.where(apart > 0, apart, np.inf), 1)
    mean, sd = np.array(mean_and_sd(kept, draws)) * observed.most_common
    return Chance(similarities, mean, sd**2, inflation)


def common_draws(
    graphs: Graphs,
    egonets: WholeEgonets,
    seed: int,
    draws: range,
    attempts_per_edge: int = ATTEMPTS_PER_EDGE,
) -> Iterator[Floats]:
    """Each row's number of common partners under P[k], draw by draw."""
    low, high = graphs.block[graphs.edges[graphs.layer_offsets[:-1]]].T
    rewiring = Rewiring(egonets.ends, graphs.layer_offsets, low != high, attempts_per_edge)
    period, place = _places_in_periods(graphs, graphs.layer_offsets)
    rewired = np.empty_like(egonets.ends)
    for draw in draws:
        rewiring.draw(streams_of(seed, period, draw, 2 * place + _REWIRING), rewired)
        yield egonets.common(rewired)


def cosine_draws(
    graphs: Graphs, egonets: WholeEgonets, seed: int, draws: range
) -> Iterator[Floats]:
    """Each row's cosine similarity under P[L, p(w)], draw by draw."""
    weights = np.empty_like(graphs.weights)
    period, place = _places_in_periods(graphs, graphs.stratum_offsets)
    for draw in draws:
        weights[:] = graphs.weights
        streams = streams_of(seed, period, draw, 2 * place + _SHUFFLING)
        shuffle_each(weights, graphs.stratum_offsets, streams)
        yield egonets.cosine(weights)


def _places_in_periods(graphs: Graphs, offsets: Ints) -> tuple[Ints, Ints]:
    """The period of each run of edges, and how many runs come before it in that period."""
    period = np.searchsorted(graphs.period_offsets, offsets[:-1], "right") - 1
    return period, np.arange(len(period)) - np.searchsorted(period, period)


def _draw(
    settings: PersistenceSettings, tasks: int, buckets: int, task: int, inbox: Inbox
) -> Iterator[Addressed]:
    (graphs,) = inbox.each(Graphs)
    egonets = WholeEgonets(graphs, settings.pairs == "consecutive")
    draws = range(task, settings.randomisations, tasks)
    person = egonets.person[egonets.first]
    offsets = run_offsets(person)
    measures = np.diff(offsets)
    bucket_of = key_buckets(graphs.people[person[offsets[:-1]]], buckets)

    def tallied(
        name: str, observed: Floats, drawn: Iterator[Floats], kept: Ints | None = None
    ) -> Iterator[Addressed]:
        rows, people = empty_tally(len(person)), empty_tally(len(measures))
        for values in drawn:
            add_draw(observed, values, rows)
            means = np.add.reduceat(values, offsets[:-1]) / measures
            add_draw(means, means, people)
        rows_of = dict(split_rows(np.repeat(bucket_of, measures), buckets))
        for bucket, members in split_rows(bucket_of, buckets):
            own = rows_of[bucket]
            yield (
                bucket,
                Tally(name, rows[own], people[members], kept if kept is None else kept[own]),
            )

    degrees = egonets.degree[egonets.first], egonets.degree[egonets.second]
    both, smaller, kept = np.add(*degrees), np.minimum(*degrees), empty_tally(len(person))

    def jaccard_draws() -> Iterator[Floats]:
        for drawn in common_draws(graphs, egonets, settings.seed, draws):
            share = drawn / smaller
            add_draw(share, share, kept)
            yield drawn / (both - drawn)

    common = egonets.common()
    yield from tallied("jaccard", common / (both - common), jaccard_draws(), kept)
    cosine = egonets.cosine(graphs.weights)
    yield from tallied("cosine", cosine, cosine_draws(graphs, egonets, settings.seed, draws))


def _count_tasks(engine: Engine, census: Census, settings: PersistenceSettings) -> int:
    if settings.tasks:
        return min(settings.tasks, settings.randomisations)
    work = census.edges * settings.randomisations
    tasks = min(engine.cores, math.ceil(work / _EDGE_DRAWS_PER_TASK))
    if engine.shares_disk:
        # On one machine the tasks share its memory too.
        memory = memory_bytes() * _SHARE_OF_MEMORY
        needed = census.edges * _TASK_BYTES_PER_EDGE + census.rows * _TASK_BYTES_PER_ROW
        tasks = min(tasks, int(memory / needed))
    return max(1, min(tasks, settings.randomisations))
