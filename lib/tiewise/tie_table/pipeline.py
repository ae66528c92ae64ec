"""From events to the tie table, stage by stage."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tiewise.clock import DAY
from tiewise.engine.blocks import Kept
from tiewise.engine.rows import Rows
from tiewise.events.dataset import Events
from tiewise.events.service_numbers import without_service_numbers
from tiewise.results.columns import schema_of
from tiewise.settings import MICROS
from tiewise.tie_table.adjacency import Adjacency
from tiewise.tie_table.assembly import Assembly
from tiewise.tie_table.burst_gap import default_burst_gap
from tiewise.tie_table.channels import channel_suffixes
from tiewise.tie_table.columns import tie_columns
from tiewise.tie_table.focal import FocalTies, find_focal_ties
from tiewise.tie_table.neighbourhoods import (
    NeighbourhoodFeatures,
    Tally,
    measure_neighbourhoods,
    tally_of,
)
from tiewise.tie_table.provenance import METADATA_KEY, Provenance
from tiewise.tie_table.sampled_ties import SampledTies
from tiewise.tie_table.sampling import HashSample, SampledOverlaps, reservation
from tiewise.tie_table.settings import TieSettings
from tiewise.tie_table.signatures import signature_rows
from tiewise.tie_table.subscribers import subscribers_of
from tiewise.tie_table.windows import Windows

EVENTS_PER_MERGED_BUCKET = 500_000


@dataclass(frozen=True)
class TieTable:
    rows: Rows
    """The ties, whose features are computed as they are written."""
    signatures: Rows
    held: tuple[Kept, ...]
    """To release once `rows` and `signatures` are written."""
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
    """Measure the graph, and return the tables that are ready to be written.

    `subscribers` and `exclude` are side tables. Given `weekly_groups` are not learned anew.
    """
    stage = all_events.engine.progress.stage
    events = without_service_numbers(all_events, exclude, settings.max_degree)
    windows = Windows.within(events.start, events.end, settings.window.micros, settings.step.micros)
    members = subscribers_of(events, subscribers)

    with stage("Building the graph"):
        graph, focal = find_focal_ties(events, members, windows, settings.seed)
    with stage("Measuring overlap"):
        merged = _buckets_to_merge(events, graph, focal, windows, settings.overlap_series)
        neighbourhoods = measure_neighbourhoods(
            graph, events.buckets, settings.overlap_series, focal.sample, focal.hubs.keys, merged
        ).keep()
        graph.blocks.release()
    tally = tally_of(neighbourhoods, graph)

    with stage("Grouping the week's hours"):
        sampled = SampledTies(neighbourhoods.driver_results(SampledOverlaps), focal.sampled)
        if weekly_groups is None:
            reserved = reservation(focal.sample, tally.focal_ties)
            grouping = sampled.learn_groups(settings.weekly_groups, reserved)
        else:
            reserved, grouping = HashSample(settings.seed, 0), np.array(weekly_groups) - 1

    provenance = _provenance(events, settings, tuple((grouping + 1).tolist()))
    schema = _schema(events.ids.type, settings, provenance)
    assembly = Assembly(schema, events.start, events.end, provenance, settings.burst_gaps, reserved)
    both = focal.histories.coarsened(merged) + neighbourhoods.only(NeighbourhoodFeatures)
    return TieTable(
        rows=Rows(both.group_in_pandas(math.ceil(events.buckets / merged), assembly), schema),
        signatures=signature_rows(neighbourhoods, events.ids.type),
        held=(neighbourhoods, *focal.held, *([] if events is all_events else [events.blocks])),
        events=events,
        weekly_groups=sampled.weekly_groups(grouping),
        examples=sampled.examples(events.start),
        facts={
            "provenance": provenance.model_dump(),
            "events": events.event_count,
            "all_ties": events.tie_count,
            "removed_ties": all_events.tie_count - events.tie_count,
            **_graph_facts(graph, focal, tally),
            **_window_facts(events, windows, graph, settings),
        },
    )


def _buckets_to_merge(
    events: Events, graph: Adjacency, focal: FocalTies, windows: Windows, keep_series: bool
) -> int:
    """Each call of the last stage has a cost, so small buckets are handled together."""
    # Eight windows of a series take about as much memory as an event.
    load = focal.events + keep_series * graph.focal_estimate * windows.number // 8
    return max(1, events.buckets // events.engine.buckets_for(load, EVENTS_PER_MERGED_BUCKET))


def _provenance(
    events: Events, settings: TieSettings, weekly_groups: tuple[int, ...]
) -> Provenance:
    usual_gap = default_burst_gap(events.end - events.start, events.resolution)
    return Provenance(
        start=events.start / MICROS,
        end=events.end / MICROS,
        timezone=events.timezone,
        dated=events.dated,
        directed=events.directed,
        burst_gap=usual_gap if settings.burst_gap is None else settings.burst_gap,
        weekly_groups=weekly_groups,
        channels=channel_suffixes(events.channels),
        sole_channel=events.sole_channel and channel_suffixes([events.sole_channel])[0],
        spelling=events.spelling,
    )


def _schema(id_type: pa.DataType, settings: TieSettings, provenance: Provenance) -> pa.Schema:
    groups = max(provenance.weekly_groups)
    columns = tie_columns(groups, settings.burst_gaps, settings.overlap_series, provenance.channels)
    schema = schema_of(columns, id_type)
    node_a = schema.field(0).with_metadata({METADATA_KEY: provenance.model_dump_json()})
    return schema.set(0, node_a)


def _graph_facts(graph: Adjacency, focal: FocalTies, tally: Tally) -> dict[str, Any]:
    return {
        "people": graph.people,
        "has_subscribers": graph.subscriber_filter is not None,
        "focal_ties": tally.focal_ties,
        "embedded_ties": tally.embedded_ties,
        "hubs": len(focal.hubs.keys),
        "hub_degree": focal.hubs.fewest_ties,
        "largest_degree": focal.hubs.largest_degree,
        "hub_share": tally.from_hubs / (tally.common_neighbours or 1),
    }


def _window_facts(
    events: Events, windows: Windows, graph: Adjacency, settings: TieSettings
) -> dict[str, Any]:
    return {
        "windows": windows.number,
        "outage_windows": np.flatnonzero(~graph.active_windows).tolist(),
        "shorter_than_a_window": events.end - events.start < settings.window.micros,
        "days_after_windows": max(events.end - windows.end, 0) / DAY,
    }
