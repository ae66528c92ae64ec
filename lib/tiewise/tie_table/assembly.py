"""The last stage: a bucket's events meet its ties' neighbourhood features and become rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tiewise.clock import local_hours
from tiewise.engine.serialisation import Addressed, Inbox, take
from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Floats
from tiewise.results.columns import table_of
from tiewise.settings import Span
from tiewise.tie_table.batches import join_histories
from tiewise.tie_table.columns import bursts_at, channel_features, weekly_share
from tiewise.tie_table.egos import find_ties
from tiewise.tie_table.features import (
    channel_counts,
    count_trains,
    group_shares,
    sequence_features,
    week_hours,
)
from tiewise.tie_table.neighbourhoods import NeighbourhoodFeatures
from tiewise.tie_table.provenance import Provenance
from tiewise.tie_table.sampling import HashSample


@dataclass(frozen=True)
class Assembly:
    schema: pa.Schema
    start: int
    end: int
    provenance: Provenance
    burst_gaps: tuple[Span, ...]
    reserved: HashSample

    def __call__(self, bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        neighbourhoods = inbox.joined(NeighbourhoodFeatures)
        if neighbourhoods is None:
            return
        ties = join_histories(list(inbox.each(Histories)))
        rows = find_ties(neighbourhoods.a, neighbourhoods.b, ties.a, ties.b)
        arrival = np.full(len(ties.a), -1)
        arrival[rows] = np.arange(len(rows))
        focal = np.flatnonzero(arrival >= 0)
        if len(focal) < len(ties.a):
            ties = ties.take(focal)
        yield (
            bucket,
            table_of(self._columns(ties, take(neighbourhoods, arrival[focal])), self.schema),
        )

    def _columns(self, ties: Histories, neighbourhoods: NeighbourhoodFeatures) -> dict[str, Any]:
        made = self.provenance
        hours = local_hours(ties.time, made.timezone)
        groups, grouping = max(made.weekly_groups), np.array(made.weekly_groups) - 1
        shares = group_shares(ties.offsets, grouping.take(week_hours(hours)), groups)
        span, burst_gap = (self.start, self.end), Span(made.burst_gap).micros
        return {
            **neighbourhoods._asdict(),
            "node_a": neighbourhoods.a if neighbourhoods.name_a is None else neighbourhoods.name_a,
            "node_b": neighbourhoods.b if neighbourhoods.name_b is None else neighbourhoods.name_b,
            **sequence_features(ties, hours, *span, burst_gap, made.directed),
            **{bursts_at(gap).name: count_trains(ties, gap.micros) for gap in self.burst_gaps},
            **{weekly_share(group + 1).name: shares[group] for group in range(groups)},
            **self._channel_columns(ties),
            "overlap_series": _as_lists(neighbourhoods.overlap_series),
            "reserved": self.reserved.holds(ties.a, ties.b),
        }

    def _channel_columns(self, ties: Histories) -> dict[str, Any]:
        if ties.channel is None:
            return {}
        counts = channel_counts(ties.offsets, ties.channel, len(self.provenance.channels))
        contacts = np.diff(ties.offsets)
        columns: dict[str, Any] = {}
        for channel, own in zip(self.provenance.channels, counts, strict=True):
            count, share = channel_features(channel)
            columns |= {count.name: own, share.name: own / contacts}
        return columns


def _as_lists(matrix: Floats | None) -> pa.Array | None:
    if matrix is None:
        return None
    offsets = pa.array(np.arange(len(matrix) + 1) * matrix.shape[1], pa.int32())
    return pa.ListArray.from_arrays(offsets, pa.array(matrix.ravel(), from_pandas=True))
