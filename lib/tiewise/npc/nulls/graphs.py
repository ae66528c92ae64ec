"""All periods' graphs in one task, and everyone's similarities on rewired or reweighted ones."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from tiewise.kernels.arrays import Array, Floats, Hashes, Ints, group_rows, mix, row_of_item
from tiewise.kernels.jit import kernel
from tiewise.npc.counts import run_offsets, runs
from tiewise.npc.egonets import PeriodPairs
from tiewise.npc.population import OUTSIDERS, weight_stratum
from tiewise.npc.settings import MAX_PERIODS

_EDGES_PER_PART = 8192
_BATCH = 512
_HALF = np.uint64(32)


class Edges(NamedTuple):
    """Each tie's weight in each period where it has one, in any order. `a` and `b` are keys."""

    a: Ints
    b: Ints
    period: Array
    weight: Array


class Roster(NamedTuple):
    """Subscribers and their blocks. Anyone else is an outsider."""

    keys: Ints
    block: Array


class Graphs(NamedTuple):
    """All periods' edges in one fixed order, so that a seed gives one result."""

    people: Ints
    """Their keys, ascending."""
    block: Array
    period_offsets: Ints
    stratum_offsets: Ints
    """Weights are permuted within a stratum of a period."""
    layer_offsets: Ints
    """Edges are swapped within a layer: the edges of a period between the same two blocks."""
    edges: Array
    """Pairs of positions in `people`, with the lower block first."""
    weights: Floats

    @staticmethod
    def of(edges: Edges, roster: Roster, periods: int) -> Graphs:
        numbers, people = pd.factorize(np.concatenate([edges.a, edges.b]), sort=True)
        listed = pd.Index(roster.keys).get_indexer(pd.Index(people))
        block = np.append(roster.block, OUTSIDERS).astype(np.int32)[listed]
        ends = np.sort(numbers.astype(np.int32).reshape(2, -1), axis=0)
        ends = np.where(block[ends[0]] <= block[ends[1]], ends, ends[::-1])
        low, high, blocks = block[ends[0]], block[ends[1]], int(block.max()) + 1
        stratum = edges.period.astype(np.int64) * blocks + weight_stratum(low, high)
        layer = (stratum * blocks + low) * blocks + high
        order = np.flatnonzero(high != OUTSIDERS)
        order = order[np.argsort(layer[order])]
        pairs = ends[0].astype(np.int64) << 32 | ends[1]
        for run in runs(layer := layer[order]):
            order[run] = order[run][np.argsort(pairs[order[run]])]
        return Graphs(
            people,
            block,
            np.searchsorted(edges.period[order], np.arange(periods + 1)),
            run_offsets(stratum[order]),
            run_offsets(layer),
            np.ascontiguousarray(ends.T[order]),
            edges.weight[order].astype(np.float64),
        )


class WholeEgonets:
    """Numbers each active (person, period), by period, and lists the subscribers' rows.

    A row compares the egonets `first[row]` and `second[row]` of one person. Rows are in order of
    person and periods. `ends` holds the edges as pairs of egonets.
    """

    def __init__(self, graphs: Graphs, consecutive: bool) -> None:
        self._consecutive = consecutive
        self.ends, self.person, egonet_offsets = _number_egonets(
            graphs.edges, graphs.period_offsets, len(graphs.people)
        )
        self.period = row_of_item(egonet_offsets).astype(np.int32)
        self.degree = np.bincount(self.ends.ravel()).astype(np.int32)

        measured = np.flatnonzero(graphs.block[self.person] != OUTSIDERS)
        order, offsets = group_rows(self.person[measured].astype(np.int64), len(graphs.people))
        by_person = measured[order].astype(np.int32)
        pairs = PeriodPairs.of(offsets, self.period[by_person], consecutive)
        self.first, self.second = by_person[pairs.first], by_person[pairs.second]
        # The row of egonets e and f is base[e] + place[f]. An outsider's egonet has no place.
        self._base, self._place = np.full((2, len(self.person)), -1, np.int32)
        self._base[by_person], self._place[by_person] = pairs.base, np.arange(len(by_person))
        self._previous = self._link(self.ends)

    def common(self, rewired: Array | None = None) -> Floats:
        """Each row's common partners, on the observed edges or on others with the same degrees."""
        if rewired is None:
            return self._products(self.ends, self._previous, None)
        return self._products(rewired, self._link(rewired), None)

    def cosine(self, weights: Floats) -> Floats:
        """Equation 2 for each row, with these weights on the observed edges."""
        products = self._products(self.ends, self._previous, weights)
        squares = _sum_squares(self.ends, weights, len(self.person))
        return _over_norms(products, squares, self.first, self.second)

    # NumPy allocates the large arrays because it asks for huge pages, which Numba does not.
    def _link(self, ends: Array) -> Array:
        previous = np.full(len(ends), -1, np.int32)
        pairs = np.empty(len(ends), np.uint64)
        _name_pairs(ends, self.person, pairs)
        _link_repeats(pairs, np.empty_like(pairs), np.empty_like(previous), previous)
        return previous

    def _products(self, ends: Array, previous: Array, weights: Floats | None) -> Floats:
        totals = np.zeros(len(self.first))
        adjacent = self.period if self._consecutive else None
        _add_products(ends, previous, weights, adjacent, self._base, self._place, totals)
        return totals


@kernel
def _number_egonets(edges: Array, period_offsets: Ints, people: int) -> tuple[Array, Array, Ints]:
    ends = np.empty_like(edges)
    person = np.empty(edges.size, np.int32)
    egonet_offsets = np.zeros(len(period_offsets), np.int64)
    egonet_of = np.full(people, -1, np.int32)
    count = 0
    for period in range(len(period_offsets) - 1):
        first = count
        for edge in range(period_offsets[period], period_offsets[period + 1]):
            for side in range(2):
                one = edges[edge, side]
                if egonet_of[one] < first:
                    egonet_of[one], person[count] = count, one
                    count += 1
        person[first:count].sort()
        for egonet in range(first, count):
            egonet_of[person[egonet]] = egonet
        for edge in range(period_offsets[period], period_offsets[period + 1]):
            ends[edge, 0], ends[edge, 1] = egonet_of[edges[edge, 0]], egonet_of[edges[edge, 1]]
        egonet_offsets[period + 1] = count
    return ends, person[:count].copy(), egonet_offsets


@kernel
def _name_pairs(ends: Array, person: Array, pairs: Hashes) -> None:
    """One well-mixed word for each two people, whatever the period or the direction."""
    for edge in range(len(ends)):
        a, b = person[ends[edge, 0]], person[ends[edge, 1]]
        pairs[edge] = mix(np.int64(min(a, b)) << 32 | max(a, b))


@kernel
def _link_repeats(
    pairs: Hashes, sorted_pairs: Hashes, sorted_edges: Array, previous: Array
) -> None:
    """For each edge, find the last earlier one of the same pair, in parts that fit the cache."""
    parts = np.uint64(len(pairs) // _EDGES_PER_PART + 1)
    sizes = np.zeros(parts, np.int64)
    for pair in pairs:
        sizes[(pair >> _HALF) * parts >> _HALF] += 1
    cursor = np.cumsum(sizes) - sizes
    for edge, pair in enumerate(pairs):
        part = (pair >> _HALF) * parts >> _HALF
        sorted_pairs[cursor[part]], sorted_edges[cursor[part]] = pair, edge
        cursor[part] += 1

    last_seen = np.full(1 << math.ceil(math.log2(8 * sizes.max())), -1, np.int32)
    mask = len(last_seen) - 1
    for part in range(len(sizes)):
        # What an earlier part left in the table is below `first`, and counts as free.
        first = cursor[part] - sizes[part]
        for entry in range(first, cursor[part]):
            slot = np.int64(sorted_pairs[entry]) & mask
            while last_seen[slot] >= first:
                if sorted_pairs[last_seen[slot]] == sorted_pairs[entry]:
                    previous[sorted_edges[entry]] = sorted_edges[last_seen[slot]]
                    break
                slot = (slot + 1) & mask
            last_seen[slot] = entry


@kernel
def _add_products(
    ends: Array,
    previous: Array,
    weights: Floats | None,
    period: Array | None,
    base: Array,
    place: Array,
    totals: Floats,
) -> None:
    """Sum over the partners that a row's egonets share. With `period`, only adjacent ones count."""
    # Repeats are listed first and added in batches, so that the additions' cache misses overlap.
    repeats = np.empty((_BATCH + MAX_PERIODS, 2), np.int32)
    count = 0
    for edge in range(len(ends)):
        earlier = previous[edge]
        while earlier >= 0:
            if period is not None and period[ends[edge, 0]] - period[ends[earlier, 0]] > 1:
                break
            repeats[count, 0], repeats[count, 1] = earlier, edge
            count += 1
            earlier = previous[earlier]
        if count < _BATCH and edge + 1 < len(ends):
            continue
        for repeat in range(count):
            x, y = repeats[repeat, 0], repeats[repeat, 1]
            product = 1.0 if weights is None else weights[x] * weights[y]
            a, b, c, d = ends[x, 0], ends[x, 1], ends[y, 0], ends[y, 1]
            for first, second in (min(a, b), min(c, d)), (max(a, b), max(c, d)):
                if place[second] >= 0:
                    totals[base[first] + place[second]] += product
        count = 0


@kernel
def _sum_squares(ends: Array, weights: Floats, egonets: int) -> Floats:
    squares = np.zeros(egonets)
    for edge in range(len(ends)):
        squares[ends[edge, 0]] += weights[edge] ** 2
        squares[ends[edge, 1]] += weights[edge] ** 2
    return squares


@kernel
def _over_norms(products: Floats, squares: Floats, first: Array, second: Array) -> Floats:
    for row in range(len(products)):
        products[row] = min(products[row] / np.sqrt(squares[first[row]] * squares[second[row]]), 1)
    return products
