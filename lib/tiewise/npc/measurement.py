"""NPC on Spark: weigh the edges, share the draws among tasks, and add up their tallies."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.engine.blocks import Kept
from tiewise.engine.core import Engine
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, scatter, take
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import Histories, Names, People
from tiewise.kernels.arrays import Array, Floats, Ints, key_buckets, split_rows
from tiewise.npc.columns import SIMILARITIES
from tiewise.npc.egonets import Edges, Egonets, Graphs
from tiewise.npc.egos import Alphas, describe_egos
from tiewise.npc.nulls import cosine_draws, jaccard_draws, standing, tally
from tiewise.npc.periods import Periods
from tiewise.npc.settings import MAX_EDGES, PersistenceSettings
from tiewise.npc.summary import Census, Totals, totals_of
from tiewise.npc.weights import active_people, period_edges

_TIES_PER_BUCKET = 20_000_000
_ROWS_PER_BUCKET = 1_000_000
_TALLIES_PER_BUCKET = 8
_EDGE_DRAWS_PER_TASK = 1_000_000
_TASK_BYTES_PER_EDGE, _TASK_BYTES_PER_ROW = 80, 100
_SHARE_OF_MEMORY = 0.7


class Measured(NamedTuple):
    """The results for one bucket of people."""

    alphas: Alphas
    ids: pa.Array
    """One for each person."""
    rows: dict[str, Array]
    """The similarities' columns of `persistence`."""
    egos: dict[str, Array]


@dataclass(frozen=True)
class Measurement:
    blocks: Kept
    """Of `Measured`."""
    census: Census
    active_people: int
    """With a contact that passes the filter, inside a period or not."""
    totals: list[Totals]


class _EdgeCount(NamedTuple):
    edges: int


class _PeopleCount(NamedTuple):
    people: int


class _Observed(NamedTuple):
    person: Ints
    period_a: Array
    period_b: Array
    jaccard: Floats
    cosine: Floats


class _Tally(NamedTuple):
    similarity: str
    sums: Ints


def measure(events: Events, periods: Periods, settings: PersistenceSettings) -> Measurement:
    """`settings` has its weight and its filter decided."""
    with events.engine.progress.stage("Building each period's graph"):
        graphs = _build_graphs(events, periods, settings)
    try:
        nobody = np.zeros(len(periods.starts), np.int64)
        census = next(iter(graphs.driver_results(Census)), Census(nobody, nobody, 0, 0))
        buckets = _count_buckets(census, _rows_per_bucket(events.engine, settings))
        tasks = _count_tasks(events.engine, census, settings)
        copies = graphs.each(Graphs, lambda _, whole: ((task, whole) for task in range(tasks)))
        tallies = copies.group(tasks, partial(_draw, settings, tasks, buckets))
        inputs = tallies + graphs.only(_Observed)
        if events.ids.is_text:
            inputs += events.blocks.each(Names, partial(_address_names, buckets))
        draws = f"{settings.randomisations:,} randomisations of {census.edges.sum():,} edges"
        with events.engine.progress.stage(f"Drawing {draws}"):
            blocks = inputs.group(buckets, partial(_conclude, settings)).keep()
    finally:
        graphs.release()
    active_people = sum(note.people for note in graphs.driver_results(_PeopleCount))
    return Measurement(blocks, census, active_people, blocks.driver_results(Totals))


def _build_graphs(events: Events, periods: Periods, settings: PersistenceSettings) -> Kept:
    resolution, by_duration = events.resolution, settings.weight == "duration"
    buckets = events.engine.buckets_for(events.tie_count, _TIES_PER_BUCKET)

    def weigh(_: int, histories: Histories) -> Iterator[Addressed]:
        edges = period_edges(
            histories, periods.starts, periods.ends, resolution, settings.drop_contacts, by_duration
        )
        yield DRIVER, _EdgeCount(len(edges.a))
        yield 0, edges
        people = active_people(histories, settings.drop_contacts)
        yield from scatter(People(people), key_buckets(people, buckets), buckets)

    edges = events.blocks.each(Histories, weigh).keep()
    try:
        if (count := sum(note.edges for note in edges.driver_results(_EdgeCount))) > MAX_EDGES:
            raise InputError(
                f"These periods hold {count:,} edges together, and the limit is {MAX_EDGES:,}. "
                "Give fewer --periods, or narrow the input with --start, --end or --where."
            )
        rows_per_bucket = _rows_per_bucket(events.engine, settings)
        observe = partial(_observe, settings, len(periods.starts), rows_per_bucket)
        return edges.group(buckets, observe).keep()
    finally:
        edges.release()


def _observe(
    settings: PersistenceSettings, periods: int, rows_per_bucket: int, _: int, inbox: Inbox
) -> Iterator[Addressed]:
    """Every bucket counts its share of the people. The one with the edges builds the graphs."""
    if people := inbox.joined(People):
        yield DRIVER, _PeopleCount(len(pd.unique(people.keys)))
    edges = inbox.joined(Edges)
    if edges is None or len(edges.a) == 0:
        return
    graphs = Graphs.of(edges, periods)
    del edges
    egonets = Egonets(graphs, settings.pairs == "consecutive")
    census = Census(
        people=np.diff(egonets.egonet_offsets),
        edges=np.diff(graphs.period_offsets),
        active_in_two_periods=int(np.count_nonzero(egonets.periods_active > 1)),
        rows=len(egonets.first),
    )
    yield DRIVER, census
    if census.rows == 0:
        return
    yield 0, graphs
    observed = _Observed(
        graphs.people[egonets.person[egonets.first]],
        egonets.period[egonets.first],
        egonets.period[egonets.second],
        egonets.jaccard(),
        egonets.cosine(egonets.weights),
    )
    for bucket, rows in _rows_by_bucket(graphs, egonets, _count_buckets(census, rows_per_bucket)):
        yield bucket, take(observed, rows)


def _draw(
    settings: PersistenceSettings, tasks: int, buckets: int, task: int, inbox: Inbox
) -> Iterator[Addressed]:
    (graphs,) = inbox.each(Graphs)
    egonets = Egonets(graphs, settings.pairs == "consecutive")
    draws = range(task, settings.randomisations, tasks)
    nulls = {
        "jaccard": (egonets.jaccard(), jaccard_draws(egonets, settings.seed, draws)),
        "cosine": (egonets.cosine(egonets.weights), cosine_draws(egonets, settings.seed, draws)),
    }
    for similarity, (observed, drawn) in nulls.items():
        sums = tally(observed, drawn)
        for bucket, rows in _rows_by_bucket(graphs, egonets, buckets):
            yield bucket, _Tally(similarity, sums[rows])


def _address_names(buckets: int, _: int, names: Names) -> Iterator[Addressed]:
    return scatter(names, key_buckets(names.keys, buckets), buckets)


def _conclude(settings: PersistenceSettings, bucket: int, inbox: Inbox) -> Iterator[Addressed]:
    observed = inbox.joined(_Observed)
    if observed is None:
        return
    sums = {name: np.zeros((len(observed.person), 3), np.int64) for name in SIMILARITIES}
    for part in inbox.each(_Tally):
        sums[part.similarity] += part.sums
    rows = {name: getattr(observed, name) for name in SIMILARITIES}
    for name in SIMILARITIES:
        found = standing(rows[name], sums[name], settings.randomisations)
        rows |= {f"{field}_{name}": values for field, values in found._asdict().items()}
    alphas = Alphas(
        observed.person,
        observed.period_a,
        observed.period_b,
        np.column_stack([rows[f"alpha_{name}"] for name in SIMILARITIES]),
        np.column_stack([rows[f"uninformative_{name}"] for name in SIMILARITIES]),
    )
    egos = describe_egos(alphas, settings)
    ids = pa.array(alphas.people)
    if names := inbox.joined(Names):
        ids = names.text.take(pc.index_in(ids, pa.array(names.keys)))
    yield bucket, Measured(alphas, ids, rows, egos)
    yield DRIVER, totals_of(alphas, egos, settings.randomisations)


def _rows_by_bucket(graphs: Graphs, egonets: Egonets, buckets: int) -> Iterator[tuple[int, Ints]]:
    return split_rows(key_buckets(graphs.people, buckets)[egonets.person[egonets.first]], buckets)


def _rows_per_bucket(engine: Engine, settings: PersistenceSettings) -> int:
    """A bucket receives a tally of its rows from every task, so more tasks mean fewer rows."""
    return _ROWS_PER_BUCKET // math.ceil((settings.tasks or engine.cores) / _TALLIES_PER_BUCKET)


def _count_buckets(census: Census, rows_per_bucket: int) -> int:
    return max(1, math.ceil(census.rows / rows_per_bucket))


def _count_tasks(engine: Engine, census: Census, settings: PersistenceSettings) -> int:
    if settings.tasks:
        return min(settings.tasks, settings.randomisations)
    edges = int(census.edges.sum())
    tasks = min(engine.cores, math.ceil(edges * settings.randomisations / _EDGE_DRAWS_PER_TASK))
    if engine.shares_disk:
        # On one machine the tasks share its memory too.
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") * _SHARE_OF_MEMORY
        needed = edges * _TASK_BYTES_PER_EDGE + census.rows * _TASK_BYTES_PER_ROW
        tasks = min(tasks, int(memory / max(needed, 1)))
    return max(1, min(tasks, settings.randomisations))
