"""The sampled ties on the driver: their weekly groups, and the example ties."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from tiewise.clock import DAY, WEEK_HOURS
from tiewise.engine.serialisation import concatenate, take
from tiewise.kernels.arrays import Ints
from tiewise.tie_table.columns import EXAMPLES, WEEKLY_GROUPS
from tiewise.tie_table.egos import find_ties
from tiewise.tie_table.sampling import EXAMPLE_CONTACTS, HashSample, SampledEvents, SampledOverlaps
from tiewise.tie_table.weekly import label, learn_groups, overlap_correlations


class SampledTies:
    def __init__(self, overlaps: list[SampledOverlaps], events: list[SampledEvents]) -> None:
        joined = concatenate(overlaps)
        # In the order of their keys, so that no sum depends on which task came first.
        self._ties = take(joined, np.lexsort((joined.b, joined.a)))
        self._events = sampled = concatenate(events)
        self._rows = find_ties(self._ties.a, self._ties.b, sampled.a, sampled.b)
        bounds = np.cumulative_sum(sampled.hours_in_use, include_initial=True)
        shape = len(sampled.a), WEEK_HOURS
        counts = sparse.csr_array((sampled.hour_counts, sampled.hours, bounds), shape)[self._rows]
        self._contacts = sampled.contacts[self._rows]
        self._event_shares = counts.sum(axis=0) / self._contacts.sum()
        self._shares = sparse.csr_array(counts / self._contacts[:, None])

    def learn_groups(self, groups: int, reserved: HashSample) -> Ints:
        # A tie with one event shows nothing of which hours go together.
        repeated = np.flatnonzero(self._contacts > 1)
        consulted = reserved.holds(self._ties.a, self._ties.b)
        overlap = np.where(consulted, self._ties.dynamic_overlap, np.nan)[repeated]
        is_known = not np.isnan(overlap).all()
        return learn_groups(self._shares[repeated], groups, overlap if is_known else None)

    def weekly_groups(self, grouping: Ints) -> pa.Table:
        labels = [label(np.flatnonzero(grouping == group)) for group in range(grouping.max() + 1)]
        correlations = overlap_correlations(self._shares, grouping, self._ties.dynamic_overlap)
        return WEEKLY_GROUPS.of(
            {
                "hour": np.arange(WEEK_HOURS),
                "group": grouping + 1,
                "label": [labels[group] for group in grouping],
                "event_share": self._event_shares,
                "overlap_correlation": correlations[grouping],
            }
        )

    def examples(self, start: int) -> pa.Table:
        """The least and the most embedded of the busiest ties that have about equal contacts."""
        ties, contacts = self._ties, self._contacts
        small = np.flatnonzero(contacts <= EXAMPLE_CONTACTS)
        busiest = small[np.argsort(-contacts[small], kind="stable")[:40]]
        usual = np.median(contacts[busiest]) if len(busiest) else 0
        peers = busiest[np.abs(contacts[busiest] - usual) <= 0.2 * usual]
        if len(peers) < 2 or np.ptp(ties.overlap[peers]) == 0:
            return EXAMPLES.schema().empty_table()
        chosen = peers[[np.argmin(ties.overlap[peers]), np.argmax(ties.overlap[peers])]]
        all_contacts = self._events.contacts
        ends = np.cumsum(np.where(all_contacts <= EXAMPLE_CONTACTS, all_contacts, 0))
        times = [
            np.round((self._events.times[end - count : end] - start) / DAY, 2)
            for end, count in zip(ends[self._rows[chosen]], contacts[chosen], strict=True)
        ]
        described = {"kind": ["weak", "strong"], "contacts": contacts[chosen], "times": times}
        return EXAMPLES.of(take(ties, chosen)._asdict() | described)
