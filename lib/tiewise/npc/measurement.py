"""NPC on Spark: observe each person in their bucket, run a null model, and conclude there."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox
from tiewise.engine.sharing import broadcast
from tiewise.events.histories import Histories, Names
from tiewise.kernels.arrays import Array, Floats, Ints
from tiewise.npc.arcs import Arcs, label_arcs, send_arcs, send_names
from tiewise.npc.columns import CONSISTENCIES, SIMILARITIES, TYPES
from tiewise.npc.counts import add_up, in_units
from tiewise.npc.egos import (
    Egos,
    EvidenceCounts,
    count_categories,
    describe_egos,
    evidence_needed,
    retention,
)
from tiewise.npc.nulls import choice, degrees, rewiring
from tiewise.npc.nulls.graphs import Roster
from tiewise.npc.nulls.sampled_weights import Pools, WeightCounts
from tiewise.npc.nulls.standing import Chance
from tiewise.npc.observation import Census, Comparisons, Observation
from tiewise.npc.population import Population, joined
from tiewise.npc.settings import PersistenceSettings
from tiewise.npc.weights import Weighing

type ChanceOf = Callable[[Comparisons, Inbox], Chance]


class Measured(NamedTuple):
    """The results for one bucket of people."""

    egos: Egos
    rows: dict[str, Array]
    """The columns of `persistence` but `node`."""
    partners: Floats
    """Each person's mean log degree."""


class Totals(NamedTuple):
    """One bucket's sums, by (subject, name). Real numbers are in `counts.UNIT`s."""

    counts: Counter[tuple[str, str]]


class _Null(NamedTuple):
    name: str
    likeliest_partner: float | None
    sent: Blocks | None
    """What it sends to the people's buckets, where `chance_of` reads it."""
    chance_of: ChanceOf


@dataclass(frozen=True)
class Measurement:
    blocks: Kept
    """Of `Measured`, and of their `Egos` alone."""
    census: Census
    null_model: str
    likeliest_partner: float | None
    """None unless `degrees` was considered."""
    evidence_needed: Ints
    totals: Counter[tuple[str, str]]


@dataclass(frozen=True)
class Network:
    """The events and the people, ready to be measured under any filter."""

    ties: Blocks
    """Of `Histories`, and of `Names` for text ids."""
    lists: Blocks | None
    """Subscribers and attributes, in their people's buckets."""
    population: Population
    has_names: bool = False

    def measure(
        self,
        weighing: Weighing,
        settings: PersistenceSettings,
        check: Callable[[Census], None] = lambda _: None,
    ) -> Measurement:
        """`check` may refuse what was observed, before any null model runs."""
        stage = self.ties.engine.progress.stage
        with ExitStack() as stack:
            with stage("Comparing each person's periods"):
                observed = self._observe(weighing, settings)
            stack.callback(observed.release)
            nobody = np.zeros(weighing.periods, np.int64)
            parts = [Census(nobody, nobody, 0, 0, 0, 0, 0), *observed.driver_results(Census)]
            census = Census._make(map(sum, zip(*parts, strict=True)))
            check(census)
            draws = f"{settings.randomisations:,} randomisations of {census.edges:,} edges"
            with stage(f"Drawing {draws}"):
                null = self._null(observed, census, weighing, settings)
                inputs = joined(observed.only(Comparisons, degrees.RowParts), null.sent)
                conclude = partial(_conclude, settings, null.chance_of)
                blocks = inputs.group(self.population.buckets, conclude).keep()
        needed = evidence_needed(blocks.driver_results(EvidenceCounts))
        totals: Counter[tuple[str, str]] = Counter()
        typed = blocks.each(Egos, partial(_count_types, needed)).collect(Totals)
        for part in *blocks.driver_results(Totals), *typed:
            totals.update(part.counts)
        return Measurement(blocks, census, null.name, null.likeliest_partner, needed, totals)

    def _observe(self, weighing: Weighing, settings: PersistenceSettings) -> Kept:
        population = self.population
        arcs = self.ties.each(Histories, partial(send_arcs, weighing, population))
        if population.is_divided:
            arcs = joined(arcs, self.lists).group(
                population.buckets, partial(label_arcs, population)
            )
        names = self.ties.each(Names, partial(send_names, population)) if self.has_names else None
        observe = partial(_observe, population, weighing.periods, settings)
        return joined(arcs, self.lists, names).group(population.buckets, observe).keep()

    def _null(
        self, observed: Kept, census: Census, weighing: Weighing, settings: PersistenceSettings
    ) -> _Null:
        population, model, draws = self.population, settings.null_model, settings.randomisations
        from_tallies = partial(rewiring.chance_from_tallies, draws=draws)
        if not census.rows:
            return _Null("rewiring" if model == "auto" else model, None, None, from_tallies)
        likeliest = None
        if model == "degrees" or (model == "auto" and census.edges > choice.SMALL_EDGES):
            shape, engine = degrees.Shape(weighing.periods, population.blocks), self.ties.engine
            counts, weights = add_up(observed, degrees.DegreeCounts, WeightCounts)
            likeliest = choice.likeliest_partner(counts, shape, census)
            if (
                model == "degrees"
                or likeliest <= choice.DENSE_ABOVE
                or not choice.can_rewire(census)
            ):
                send = partial(degrees.send_moments, broadcast(engine, counts), shape)
                moments = observed.only(degrees.ClassCounts).group(population.buckets, send)
                pools = broadcast(engine, Pools.of(weights, population.blocks))
                chance_of = partial(
                    degrees.chance_from_degrees, pools=pools, seed=settings.seed, draws=draws
                )
                return _Null("degrees", likeliest, moments, chance_of)
        choice.require_rewirable(census)
        rosters = observed.only(Roster)
        tallies = rewiring.draw_tallies(self.ties, rosters, weighing, population, settings, census)
        return _Null("rewiring", likeliest, tallies, from_tallies)


def _observe(
    population: Population, periods: int, settings: PersistenceSettings, bucket: int, inbox: Inbox
) -> Iterator[Addressed]:
    arcs = inbox.joined(Arcs)
    if arcs is None:
        return
    observation = Observation(arcs, inbox, population, periods, settings.pairs == "consecutive")
    del arcs
    yield DRIVER, (census := observation.census)
    if census.rows:
        yield bucket, observation.comparisons
    if settings.null_model != "degrees":
        yield 0, Roster(observation.keys[: census.active], observation.block[: census.active])
    if settings.null_model != "rewiring":
        shape = degrees.Shape(periods, population.blocks)
        yield from degrees.summarise(observation, population, shape, bucket)


def _conclude(
    settings: PersistenceSettings, chance_of: ChanceOf, bucket: int, inbox: Inbox
) -> Iterator[Addressed]:
    for observed in inbox.each(Comparisons):
        chance = chance_of(observed, inbox)
        egos, offsets = describe_egos(observed, chance, settings), observed.people.offsets
        period_a, period_b, degree_a, degree_b = observed.degrees
        excess, room = observed.common - chance.common, observed.most_common - chance.common
        rows = {"period_a": period_a, "period_b": period_b, "retention": retention(excess, room)}
        for name, standing in chance.similarities.items():
            rows[name] = getattr(observed, name)
            rows |= {f"{field}_{name}": values for field, values in standing._asdict().items()}
        log_degrees = np.add.reduceat(np.log(1.0 * degree_a * degree_b), offsets[:-1])
        yield bucket, Measured(egos, rows, log_degrees / 2 / np.diff(offsets))
        yield bucket, egos
        yield DRIVER, EvidenceCounts.of_egos(egos)
        yield DRIVER, _sum_up(observed, chance, egos)


def _sum_up(observed: Comparisons, chance: Chance, egos: Egos) -> Totals:
    variance = np.add.reduceat(chance.common_variance, observed.people.offsets[:-1])
    reals = {
        ("common", "by_chance"): chance.common,
        ("common", "variance"): variance * chance.inflation["jaccard"],
    }
    whole: dict[tuple[str, str], Array] = {
        ("common", "observed"): observed.common,
        ("common", "most"): observed.most_common,
    }
    for name, standing in chance.similarities.items():
        reals[name, "alpha"], whole[name, "uninformative"] = standing.alpha, standing.uninformative
        reals[name, "mean_alpha"] = egos.columns[f"mean_alpha_{name}"]
        reals[name, "tmdt"] = np.nan_to_num(egos.columns[f"tmdt_{name}"])
    whole |= {key: in_units(values) for key, values in reals.items()}
    counts = Counter({key: int(values.sum()) for key, values in whole.items()})
    counts["people", "measured"] = len(variance)
    return Totals(counts)


def _count_types(needed: Ints, _: int, egos: Egos) -> Iterator[Addressed]:
    types = egos.types(needed)
    found = {name: count_categories(types[f"type_{name}"], TYPES) for name in SIMILARITIES}
    found["consistent"] = count_categories(types["consistent"], CONSISTENCIES)
    counts = {(subject, name): n for subject, named in found.items() for name, n in named.items()}
    yield DRIVER, Totals(Counter(counts))
