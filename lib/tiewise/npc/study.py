"""One whole run, shared by the command and the Python function."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from tiewise.engine.blocks import Blocks
from tiewise.engine.rows import Rows
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.service_numbers import without_service_numbers
from tiewise.events.side_tables import require_match, scan_attributes
from tiewise.npc import columns, tables
from tiewise.npc.attributes import choose_within, measure_mixing, spread_attributes
from tiewise.npc.groups.comparison import compare_groups
from tiewise.npc.inputs import choose_periods
from tiewise.npc.measurement import Measurement, Network
from tiewise.npc.observation import Census
from tiewise.npc.population import FIRST_BLOCK, Categories, Population, joined
from tiewise.npc.robustness import robustness_tables
from tiewise.npc.settings import PersistenceSettings
from tiewise.npc.summary import describe_facts, gather_facts
from tiewise.npc.weights import Weighing
from tiewise.results.manifest import Summary
from tiewise.settings import Span
from tiewise.tie_table.subscribers import spread_subscribers, subscribers_of

ARCS_PER_BUCKET = 6_000_000

_PERIODS_PER_LOAD = 3


class Sources(NamedTuple):
    """What the settings of these names stand for. From Python, they may be DataFrames."""

    periods: Any
    subscribers: Any
    attributes: Any
    exclude: Any


@dataclass(frozen=True)
class Study:
    tables: dict[str, pa.Table | Rows]
    summary: Summary
    lines: list[str]
    """The summary without its account of the events."""


@contextmanager
def study(all_events: Events, settings: PersistenceSettings, sources: Sources) -> Iterator[Study]:
    """The `Rows` among the tables can be computed until the context ends."""
    with ExitStack() as held:
        events = without_service_numbers(all_events, sources.exclude, settings.max_degree)
        if events is not all_events:
            held.callback(events.blocks.release)
        yield _study(events, _with_defaults(settings, events.resolution), sources, held)


def _study(
    events: Events, settings: PersistenceSettings, sources: Sources, held: ExitStack
) -> Study:
    periods = choose_periods(events, sources.periods, settings.merge_periods)
    stretches = periods.starts, periods.ends, periods.numbers
    weighing = Weighing(
        *stretches, events.resolution, settings.drop_contacts, settings.weight == "duration"
    )
    population, lists = Population(_count_buckets(events, weighing, settings)), list[Blocks]()

    listed = 0
    if (subscribers := subscribers_of(events, sources.subscribers)) is not None:
        spread, listed, bloom_filter = spread_subscribers(subscribers, population.buckets)
        held.callback(spread.release)
        population = population._replace(subscribers=bloom_filter)
        lists.append(spread)

    attributes = within = None
    if sources.attributes is not None:
        scanned = scan_attributes(events, sources.attributes, "--attributes")
        attributes = spread_attributes(scanned, events.ids, population.buckets)
        held.callback(attributes.people.release)
        lists.append(attributes.people.only(Categories))
        mixing = measure_mixing(attributes, events.blocks, events.tie_count, weighing)
        within = choose_within(settings.within, attributes, mixing, weighing.periods)
        population = population._replace(attributes=len(attributes.names))
        if within:
            column = attributes.names.index(within["attribute"])
            population = population._replace(within=column, blocks=FIRST_BLOCK + within["blocks"])

    def check(census: Census) -> None:
        # A long list may cover a small extract, and a short one a large graph, but not neither.
        if sources.subscribers is not None and census.active_ties < events.tie_count / 10:
            require_match("--subscribers", census.active, listed, listed)
        if not census.edges:
            raise InputError(_why_no_edges(settings))
        if attributes is not None:
            require_match("--attributes", census.with_attributes, attributes.listed, census.active)

    network = Network(
        events.blocks, joined(*lists) if lists else None, population, events.ids.is_text
    )
    found = network.measure(weighing, settings, check)
    held.callback(found.blocks.release)
    listing = periods.listing() | {"people": found.census.people, "edges": found.census.arcs // 2}
    results: dict[str, pa.Table | Rows] = {
        columns.PERIODS.name: columns.PERIODS.of(listing),
        columns.PERSISTENCE.name: tables.persistence_rows(found.blocks, events.ids.type),
        columns.EGOS.name: tables.ego_rows(found.blocks, events.ids.type, found.evidence_needed),
    }
    groups = None
    if attributes is not None:
        with events.engine.progress.stage("Comparing groups"):
            groups = compare_groups(found, attributes, mixing, population, settings)
        results[columns.GROUPS.name] = columns.GROUPS.of(groups)
        results[columns.ATTRIBUTES] = attributes.table
    if settings.robustness:
        results[columns.DISPERSION.name] = tables.dispersion_rows(
            found.blocks, events.ids.type, settings.trim
        )
        filtered = partial(_filtered, network, weighing, settings, found)
        results |= robustness_tables(found, population.buckets, filtered)
    results["activity"] = events.activity()
    if "rejected" in events.accounting:
        results["rejected"] = events.rejected()
    facts = gather_facts(settings, periods, found, subscribers is not None, within, groups)
    lines = describe_facts(facts, groups)
    summary = Summary(
        [*events.summary, *lines], facts | {"reading": events.facts}, events.accounting
    )
    return Study(results, summary, lines)


def _with_defaults(settings: PersistenceSettings, resolution: float | None) -> PersistenceSettings:
    defaults: dict[str, object] = {"weight": "count"}
    if resolution:
        defaults = {"weight": "duration", "drop_contacts": Span(resolution)}
    unset = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    return settings.model_copy(update=unset)


def _count_buckets(events: Events, weighing: Weighing, settings: PersistenceSettings) -> int:
    """With all pairs of many periods, it is a bucket's rows that fill it, and not its arcs."""
    arcs = 2 * min(events.event_count, events.tie_count * weighing.periods)
    load = max(1, (weighing.periods - 1) // _PERIODS_PER_LOAD) if settings.pairs == "all" else 1
    return events.engine.buckets_for(arcs * load, ARCS_PER_BUCKET)


def _filtered(
    network: Network,
    weighing: Weighing,
    settings: PersistenceSettings,
    found: Measurement,
    seconds: int,
) -> Measurement:
    """The same measurement under another filter. The null model stays, so that the two compare."""
    if seconds == weighing.drop_up_to:
        return found
    same_null = settings.model_copy(update={"null_model": found.null_model})
    return network.measure(weighing._replace(drop_up_to=seconds), same_null)


def _why_no_edges(settings: PersistenceSettings) -> str:
    advice = ["Check that --periods is on the events' clock (`tiewise inspect` shows their span)."]
    if settings.drop_contacts is not None:
        advice.append(f"--drop-contacts removed those of up to {settings.drop_contacts}.")
    if settings.weight == "duration":
        advice.append("Events without a duration count only with --weight count.")
    return " ".join(["No contact falls in any period.", *advice])
