"""One whole run, shared by the command and the Python function."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tiewise.engine.blocks import Kept
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import concatenate, take
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.service_numbers import without_service_numbers
from tiewise.npc import columns, tables
from tiewise.npc.columns import SIMILARITIES
from tiewise.npc.egos import Alphas, describe_egos
from tiewise.npc.groups import Measure, compare_groups
from tiewise.npc.inputs import Attributes, choose_periods, load_attributes
from tiewise.npc.measurement import Measured, Measurement, measure
from tiewise.npc.periods import Periods
from tiewise.npc.robustness import FILTER_SECONDS, Population, population, robustness_tables
from tiewise.npc.settings import PersistenceSettings
from tiewise.npc.summary import describe_facts, gather_facts
from tiewise.settings import MICROS, Span


@dataclass(frozen=True)
class Study:
    tables: dict[str, pa.Table | Rows]
    held: tuple[Kept, ...]
    """To release once the `Rows` among the tables are written."""
    events: Events
    """The events that remained after service numbers were removed."""
    facts: dict[str, Any]
    lines: list[str]


def study(
    all_events: Events,
    settings: PersistenceSettings,
    period_source: Any,
    attribute_source: Any,
    exclude: Any,
) -> Study:
    """The last three stand for settings that name side tables, and may be DataFrames."""
    events = without_service_numbers(all_events, exclude, settings.max_degree)
    periods = choose_periods(events, period_source)
    attributes = None if attribute_source is None else load_attributes(events, attribute_source)
    settings = _with_defaults(settings, events.resolution)
    found = measure(events, periods, settings)
    census, progress = found.census, events.engine.progress
    if not census.edges.any():
        found.blocks.release()
        raise InputError(_why_no_edges(settings))
    listing = {
        "period": np.arange(len(periods.starts)),
        "start": periods.starts / MICROS,
        "end": periods.ends / MICROS,
        "label": periods.labels,
        **census._asdict(),
    }
    results: dict[str, pa.Table | Rows] = {
        columns.PERIODS.name: columns.PERIODS.of(listing),
        columns.PERSISTENCE.name: tables.persistence_rows(found.blocks, events.ids.type),
        columns.EGOS.name: tables.ego_rows(found.blocks, events.ids.type),
    }
    groups = None
    if attributes is not None or settings.robustness:
        alphas = _collect_alphas(found)
    if attributes is not None:
        with progress.stage("Comparing groups"):
            groups = _compare(alphas, attributes, settings)
        results[columns.GROUPS.name] = columns.GROUPS.of(groups)
    if settings.robustness:
        filtered = {
            seconds: population(alphas, settings)
            if Span(seconds) == settings.drop_contacts
            else _filtered_population(events, periods, settings, seconds)
            for seconds in FILTER_SECONDS
        }
        dispersion = tables.dispersion_rows(found.blocks, events.ids.type, settings.trim)
        results |= {columns.DISPERSION.name: dispersion, **robustness_tables(alphas, filtered)}
    facts = gather_facts(settings, periods, census, found.active_people, found.totals, groups)
    held = (found.blocks,) if events is all_events else (found.blocks, events.blocks)
    return Study(results, held, events, facts, describe_facts(facts, groups))


def _with_defaults(settings: PersistenceSettings, resolution: float | None) -> PersistenceSettings:
    defaults: dict[str, object] = {"weight": "count"}
    if resolution:
        defaults = {"weight": "duration", "drop_contacts": Span(resolution)}
    unset = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    return settings.model_copy(update=unset)


def _why_no_edges(settings: PersistenceSettings) -> str:
    advice = ["Check that --periods is on the events' clock (`tiewise inspect` shows their span)."]
    if settings.drop_contacts is not None:
        advice.append(f"--drop-contacts removed those of up to {settings.drop_contacts}.")
    if settings.weight == "duration":
        advice.append("Events without a duration count only with --weight count.")
    return " ".join(["No contact falls in any period.", *advice])


def _collect_alphas(found: Measurement) -> Alphas:
    """In order of key, so that nothing depends on the order in which buckets arrive."""
    sent = found.blocks.each(Measured, lambda bucket, measured: [(bucket, measured.alphas)])
    no_keys, no_periods, shape = np.empty(0, np.int64), np.empty(0, np.int32), (0, 2)
    nothing = Alphas(no_keys, no_periods, no_periods, np.empty(shape), np.empty(shape, bool))
    alphas = concatenate([nothing, *sent.collect(Alphas)])
    return take(alphas, np.argsort(alphas.person, kind="stable"))


def _compare(alphas: Alphas, attributes: Attributes, settings: PersistenceSettings) -> pd.DataFrame:
    offsets, egos = alphas.offsets, describe_egos(alphas, settings)
    one_each = np.arange(len(offsets))
    measures = {f"alpha_{name}": Measure(alphas.of(name), offsets) for name in SIMILARITIES}
    measures |= {f"tmdt_{name}": Measure(egos[f"tmdt_{name}"], one_each) for name in SIMILARITIES}
    categories = attributes.categories.set_axis(attributes.keys).reindex(alphas.people)
    return compare_groups(categories, measures, settings.permutations, settings.seed)


def _filtered_population(
    events: Events, periods: Periods, settings: PersistenceSettings, seconds: int
) -> Population:
    found = measure(events, periods, settings.model_copy(update={"drop_contacts": Span(seconds)}))
    try:
        return population(_collect_alphas(found), settings)
    finally:
        found.blocks.release()
