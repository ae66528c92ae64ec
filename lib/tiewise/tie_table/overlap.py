"""Static and dynamic overlap from one intersection.

Each neighbour of the person with fewer (the visitor) is looked up in a hash table of the other's
(the host's), so a tie costs its smaller degree. A common neighbour counts in the windows where
both its masks are set.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from tiewise.kernels.arrays import Array, Bools, Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.tie_table.egos import Egos
from tiewise.tie_table.windows import WORD, add_bits

_SLOTS_PER_ARC = 4
"""Most look-ups miss, and in a sparse table a miss usually ends at its first slot."""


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
        self._slots = _hash_tables(egos.offsets, egos.neighbours)
        self._is_hub = np.isin(egos.neighbours, hubs)
        self._active, self._keep_series = active_windows, keep_series

    def rows_of(self, keys: Ints) -> Ints:
        return self._index.get_indexer(pd.Index(keys))

    def overlaps(self, visitors: Egos, visitor_rows: Ints, host_rows: Ints) -> Overlaps:
        egos, active = self.egos, self._active
        series = np.zeros((len(host_rows) if self._keep_series else 0, len(active)))
        common, window_sums, from_hubs = _intersect(
            (visitors.offsets, visitors.neighbours, visitors.masks, visitors.window_degrees),
            (egos.offsets, egos.neighbours, egos.masks, egos.window_degrees),
            visitor_rows,
            host_rows,
            egos.keys,
            self._slots,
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


@kernel
def _home_slot(key: int, size: int) -> int:
    scattered = (np.uint64(key) ^ np.uint64(key) >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64((scattered >> np.uint64(32)) * np.uint64(size) >> np.uint64(32))  # type: ignore[return-value]


@kernel
def _hash_tables(offsets: Ints, neighbours: Ints) -> Array:
    """An open-addressed table for each ego, end to end. A slot holds an arc's number plus one."""
    slots = np.zeros(len(neighbours) * _SLOTS_PER_ARC, np.int32)
    for row in range(len(offsets) - 1):
        table = slots[offsets[row] * _SLOTS_PER_ARC : offsets[row + 1] * _SLOTS_PER_ARC]
        for arc in range(offsets[row], offsets[row + 1]):
            slot = _home_slot(neighbours[arc], len(table))
            while table[slot]:
                slot = slot + 1 if slot + 1 < len(table) else 0
            table[slot] = arc + 1
    return slots


@kernel
def _intersect(
    visitors: tuple[Ints, Ints, Array, Array],
    hosts: tuple[Ints, Ints, Array, Array],
    visitor_rows: Ints,
    host_rows: Ints,
    host_keys: Ints,
    slots: Array,
    is_hub: Bools,
    series: Floats,
) -> tuple[Array, Floats, int]:
    offsets, neighbours, masks, window_degrees = visitors
    host_offsets, host_neighbours, host_masks, host_window_degrees = hosts
    common = np.zeros(len(host_rows), np.int32)
    window_sums = np.zeros(len(host_rows))
    shared = np.zeros(masks.shape[1] * WORD, np.int32)
    from_hubs = 0
    for tie in range(len(host_rows)):
        visitor, host = visitor_rows[tie], host_rows[tie]
        base = host_offsets[host] * _SLOTS_PER_ARC
        size = host_offsets[host + 1] * _SLOTS_PER_ARC - base
        own_arc = 0
        for arc in range(offsets[visitor], offsets[visitor + 1]):
            neighbour = neighbours[arc]
            if neighbour == host_keys[host]:
                own_arc = arc
            slot = _home_slot(neighbour, size)
            while slots[base + slot] and host_neighbours[slots[base + slot] - 1] != neighbour:
                slot = slot + 1 if slot + 1 < size else 0
            match = slots[base + slot] - 1
            if match >= 0:
                common[tie] += 1
                from_hubs += is_hub[match]
                for word in range(masks.shape[1]):
                    add_bits(shared, word, masks[arc, word] & host_masks[match, word])
        for window in range(len(shared) if common[tie] else 0):
            if shared[window]:
                tied = masks[own_arc, window // WORD] >> window % WORD & 1
                degrees = window_degrees[visitor, window] + host_window_degrees[host, window]
                overlap = shared[window] / (degrees - 2 * tied - shared[window])
                window_sums[tie] += overlap
                if len(series):
                    series[tie, window] = overlap
                shared[window] = 0
    return common, window_sums, from_hubs
