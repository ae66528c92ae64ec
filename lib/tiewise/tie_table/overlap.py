"""Static and dynamic overlap from one intersection.

Each neighbour of the person with fewer (the visitor) is looked up among the other's (the host's),
so a tie costs its smaller degree. A common neighbour counts in the windows where both its masks
are set.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from tiewise.kernels.arrays import Array, Bools, Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.tie_table.egos import Egos
from tiewise.tie_table.windows import WORD, count_bits, window_counts

_SLOTS_PER_ARC = 4
_BITS_PER_ARC = 16
_SCANNED_DEGREE = 96
"""Scanning a list this short is quicker than fetching its hash table from memory."""

_Lists = tuple[Ints, Ints, Array, Array]
"""Egos' offsets, neighbours and masks, and their degrees in each window."""


class Overlaps(NamedTuple):
    common_neighbours: Array
    overlap: Floats
    dynamic_overlap: Floats
    overlap_series: Floats | None
    """A row a tie and a column a window, NaN for an outage."""


class Hosts:
    """One bucket's egos, ready for visitors."""

    def __init__(self, egos: Egos, hubs: Ints, active_windows: Bools, keep_series: bool) -> None:
        self.egos = egos
        self.from_hubs = 0
        """How many of the common neighbours found so far are among `hubs`."""
        self._index, self._degrees = pd.Index(egos.keys), egos.degrees
        self._lists = _lists(egos)
        self._tables = _hash_tables(egos.offsets, egos.neighbours)
        self._is_hub = np.isin(egos.neighbours, hubs)
        self._active, self._keep_series = active_windows, keep_series

    def rows_of(self, keys: Ints) -> Ints:
        return self._index.get_indexer(pd.Index(keys))

    def overlaps(self, visitors: Egos, visitor_rows: Ints, host_rows: Ints) -> Overlaps:
        egos, active = self.egos, self._active
        series = np.zeros((len(host_rows) if self._keep_series else 0, len(active)))
        common, window_sums, from_hubs = _intersect(
            _lists(visitors),
            self._lists,
            visitor_rows,
            host_rows,
            egos.keys,
            self._tables,
            self._is_hub,
            series,
        )
        self.from_hubs += from_hubs
        others = visitors.degrees[visitor_rows] + self._degrees[host_rows] - 2 - common
        series[:, ~active] = np.nan
        return Overlaps(
            common,
            common / np.maximum(others, 1),
            window_sums / (active.sum() or math.nan),
            series if self._keep_series else None,
        )


def _lists(egos: Egos) -> _Lists:
    return egos.offsets, egos.neighbours, egos.masks, window_counts(egos.offsets, egos.masks)


@kernel
def _place(key: int, size: int) -> int:
    scattered = (np.uint64(key) ^ np.uint64(key) >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64((scattered >> np.uint64(32)) * np.uint64(size) >> np.uint64(32))  # type: ignore[return-value]


@kernel
def _hash_tables(offsets: Ints, neighbours: Ints) -> tuple[Array, Array]:
    """For each ego, end to end: a filter of bits, and an open-addressed table of arcs plus one."""
    filters = np.zeros(len(neighbours), np.uint16)
    slots = np.zeros(len(neighbours) * _SLOTS_PER_ARC, np.int32)
    for row in range(len(offsets) - 1):
        first, degree = offsets[row], offsets[row + 1] - offsets[row]
        base, size = first * _SLOTS_PER_ARC, degree * _SLOTS_PER_ARC
        for arc in range(first, first + degree):
            bit = _place(neighbours[arc], degree * _BITS_PER_ARC)
            filters[first + bit // _BITS_PER_ARC] |= 1 << bit % _BITS_PER_ARC
        for arc in range(first, first + degree * (degree > _SCANNED_DEGREE)):
            slot = _place(neighbours[arc], size)
            while slots[base + slot]:
                slot = slot + 1 if slot + 1 < size else 0
            slots[base + slot] = arc + 1
    return filters, slots


@kernel
def _intersect(
    visitors: _Lists,
    hosts: _Lists,
    visitor_rows: Ints,
    host_rows: Ints,
    host_keys: Ints,
    tables: tuple[Array, Array],
    is_hub: Bools,
    series: Floats,
) -> tuple[Array, Floats, int]:
    offsets, neighbours, masks, window_degrees = visitors
    host_offsets, host_neighbours, host_masks, host_window_degrees = hosts
    filters, slots = tables
    common = np.zeros(len(host_rows), np.int32)
    window_sums = np.zeros(len(host_rows))
    longest = np.diff(offsets).max()
    candidates, both = np.empty(longest, np.int64), np.empty((longest, masks.shape[1]), masks.dtype)
    shared = np.zeros((1, masks.shape[1] * WORD), np.int32)
    from_hubs = 0
    for tie in range(len(host_rows)):
        visitor, host = visitor_rows[tie], host_rows[tie]
        first, degree = host_offsets[host], host_offsets[host + 1] - host_offsets[host]
        host_key, own_arc, passed = host_keys[host], 0, 0
        # Most look-ups miss. The filter drops them with no branch for the processor to misjudge.
        for arc in range(offsets[visitor], offsets[visitor + 1]):
            neighbour = neighbours[np.uint64(arc)]
            own_arc = arc if neighbour == host_key else own_arc
            bit = _place(neighbour, degree * _BITS_PER_ARC)
            candidates[np.uint64(passed)] = arc
            passed += filters[np.uint64(first + bit // _BITS_PER_ARC)] >> bit % _BITS_PER_ARC & 1

        base, size, found = first * _SLOTS_PER_ARC, degree * _SLOTS_PER_ARC, 0
        for candidate in range(passed):
            arc = candidates[candidate]
            neighbour, match = neighbours[arc], -1
            if degree > _SCANNED_DEGREE:
                slot = _place(neighbour, size)
                while slots[base + slot] and host_neighbours[slots[base + slot] - 1] != neighbour:
                    slot = slot + 1 if slot + 1 < size else 0
                match = slots[base + slot] - 1
            else:
                for other in range(first, first + degree):
                    match += (other + 1) * (host_neighbours[np.uint64(other)] == neighbour)
            if match >= 0:
                for word in range(masks.shape[1]):
                    both[found, word] = masks[arc, word] & host_masks[match, word]
                found += 1
                from_hubs += is_hub[match]
        if not found:
            continue

        count_bits(shared, 0, both, 0, found)
        total = 0.0
        for window in range(shared.shape[1]):
            tied = masks[own_arc, window // WORD] >> window % WORD & 1
            degrees = window_degrees[visitor, window] + host_window_degrees[host, window]
            overlap = shared[0, window] / max(degrees - 2 * tied - shared[0, window], 1)
            total += overlap
            if len(series) and window < series.shape[1]:
                series[tie, window] = overlap
            shared[0, window] = 0
        common[tie], window_sums[tie] = found, total
    return common, window_sums, from_hubs
