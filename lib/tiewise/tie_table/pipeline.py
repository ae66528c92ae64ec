"""From events to the tie table, stage by stage."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tiewise.engine.blocks import Kept
from tiewise.engine.rows import Rows
from tiewise.errors import InputError
from tiewise.events.dataset import Events
from tiewise.events.histories import Histories, People
from tiewise.events.service_numbers import without_service_numbers
from tiewise.events.side_tables import read_people
from tiewise.results.columns import schema_of
from tiewise.settings import MICROS
from tiewise.tie_table.adjacency import build_adjacency
from tiewise.tie_table.assembly import Assembly
from tiewise.tie_table.channels import channel_suffixes
from tiewise.tie_table.columns import tie_columns
from tiewise.tie_table.draw import (
    SAMPLE_SIZE,
    Draw,
    SampledEvents,
    SampledOverlaps,
    reservation,
    sample_events,
)
from tiewise.tie_table.neighbourhoods import NeighbourhoodFeatures, Tally, measure_neighbourhoods
from tiewise.tie_table.provenance import METADATA_KEY, Provenance
from tiewise.tie_table.sample import Sample
from tiewise.tie_table.settings import TieSettings
from tiewise.tie_table.windows import Windows


@dataclass(frozen=True)
class TieTable:
    rows: Rows
    """Lazy: its features are computed as it is written."""
    held: tuple[Kept, ...]
    """To release once the rows are written."""
    events: Events
    """The events that remained after service numbers were removed."""
    weekly_groups: pa.Table
    examples: pa.Table
    facts: dict[str, Any]


def tie_table(
    all_events: Events,
    settings: TieSettings,
    subscribers: Any = None,
    exclude: Any = None,
    weekly_groups: tuple[int, ...] | None = None,
) -> TieTable:
    """`subscribers` and `exclude` are side tables. Given `weekly_groups` are not learned anew."""
    if all_events.lost_served and subscribers is None:
        raise InputError(
            "This DataFrame has events that `read_events` did not return with it, so who the "
            "operator serves is unknown. Give subscribers=, or read all the files in one call."
        )
    stage = all_events.engine.progress.stage
    events = without_service_numbers(all_events, exclude, settings.max_degree)
    windows = Windows.within(events.start, events.end, settings.window.micros, settings.step.micros)
    served = events.blocks.only(People) if events.has_served else None
    members = served if subscribers is None else read_people(events, subscribers, "--subscribers")

    with stage("Building the graph"):
        adjacency = build_adjacency(events, members, windows, settings.seed)
    with stage("Measuring overlap"):
        draw = Draw(settings.seed, min(1.0, SAMPLE_SIZE / max(adjacency.focal_estimate, 1)))
        sieve, timezone = adjacency.sieve, events.timezone
        sampled = events.blocks.each(
            Histories, lambda _, ties: sample_events(ties, draw, sieve, timezone)
        )
        measured = measure_neighbourhoods(adjacency, events.buckets, settings.overlap_series, draw)
        surroundings = (measured + sampled).keep()
        adjacency.blocks.release()
    if not surroundings.driver_results(Tally):
        raise InputError(
            f"No tie joins two of the {adjacency.people:,} subscribers, so the table would be "
            "empty. Give a fuller list with --subscribers."
        )
    tally = Tally(*np.sum(surroundings.driver_results(Tally), axis=0).tolist())

    with stage("Grouping the week's hours"):
        sample = Sample(
            surroundings.driver_results(SampledOverlaps), surroundings.driver_results(SampledEvents)
        )
        if weekly_groups is None:
            reserved = reservation(draw, tally.focal_ties)
            grouping = sample.learn_groups(settings.weekly_groups, reserved)
        else:
            reserved, grouping = Draw(settings.seed, 0), np.array(weekly_groups) - 1

    provenance = Provenance(
        start=events.start / MICROS,
        end=events.end / MICROS,
        timezone=timezone,
        dated=events.dated,
        directed=events.directed,
        burst_gap=settings.burst_gap,
        weekly_groups=(grouping + 1).tolist(),
        channels=channel_suffixes(events.channels),
    )
    schema = _schema(events.ids.type, settings, provenance)
    assembly = Assembly(
        schema,
        events.start,
        events.end,
        timezone,
        events.directed,
        settings.burst_gap,
        settings.burst_gaps,
        provenance.channels,
        grouping,
        reserved,
    )
    both = events.blocks.only(Histories) + surroundings.only(NeighbourhoodFeatures)
    return TieTable(
        rows=Rows(both.group(events.buckets, assembly), schema),
        held=(surroundings,) if events is all_events else (surroundings, events.blocks),
        events=events,
        weekly_groups=sample.weekly_groups(grouping),
        examples=sample.examples(events.start),
        facts={
            "provenance": provenance.model_dump(),
            "events": events.event_count,
            "all_ties": events.tie_count,
            "removed_ties": all_events.tie_count - events.tie_count,
            "people": adjacency.people,
            "has_subscribers": members is not None,
            "focal_ties": tally.focal_ties,
            "embedded_ties": tally.embedded_ties,
            "hubs": len(adjacency.hubs),
            "largest_degree": adjacency.largest_degree,
            "hub_share": tally.from_hubs / (tally.common_neighbours or 1),
            "windows": windows.number,
            "outage_windows": np.flatnonzero(~adjacency.active_windows).tolist(),
            "shorter_than_a_window": events.end - events.start < settings.window.micros,
        },
    )


def _schema(id_type: pa.DataType, settings: TieSettings, provenance: Provenance) -> pa.Schema:
    groups = max(provenance.weekly_groups)
    columns = tie_columns(groups, settings.burst_gaps, settings.overlap_series, provenance.channels)
    schema = schema_of(columns, id_type)
    node_a = schema.field(0).with_metadata({METADATA_KEY: provenance.model_dump_json()})
    return schema.set(0, node_a)
