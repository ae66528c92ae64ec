"""The graph of each period, and how alike one person's egonets are in two of them."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from tiewise.errors import InputError
from tiewise.kernels.arrays import Array, Floats, Hashes, Ints, group_rows, mix, row_of_item
from tiewise.kernels.jit import kernel
from tiewise.npc.settings import MAX_PERIODS, MAX_ROWS

_EDGES_PER_PART = 8192
_BATCH = 512
_HALF = np.uint64(32)


class Edges(NamedTuple):
    """Each tie's weight in each period where it has one, in any order. `a` and `b` are keys."""

    a: Ints
    b: Ints
    period: Ints
    weight: Floats


class Graphs(NamedTuple):
    """All periods' edges in one fixed order, so that a seed gives one result."""

    people: Ints
    """Their keys, ascending."""
    period_offsets: Ints
    edges: Array
    """Pairs of positions in `people`, by period and then ascending."""
    weights: Floats

    @staticmethod
    def of(edges: Edges, periods: int) -> Graphs:
        numbers, people = pd.factorize(np.concatenate([edges.a, edges.b]), sort=True)
        a, b = np.split(numbers, 2)
        pairs = np.minimum(a, b) << 32 | np.maximum(a, b)
        order, offsets = group_rows(edges.period, periods)
        for rows in np.split(order, offsets[1:-1]):
            rows[:] = rows[np.argsort(pairs[rows])]
        pairs = pairs[order]
        ends = np.stack([(pairs >> 32).astype(np.int32), pairs.astype(np.int32)], axis=1)
        return Graphs(people, offsets, ends, edges.weight[order])


class Egonets:
    """Numbers each active (person, period), by period, and lists the pairs to compare.

    A row compares the egonets `first[row]` and `second[row]` of one person. Rows are in order of
    person and periods. `ends` holds the edges as pairs of egonets.
    """

    def __init__(self, graphs: Graphs, consecutive: bool) -> None:
        self.period_offsets = graphs.period_offsets
        self.weights = graphs.weights
        people = len(graphs.people)
        self._consecutive = consecutive
        self.ends, self.person, self.egonet_offsets = _number_egonets(
            graphs.edges, graphs.period_offsets, people
        )
        self.period = row_of_item(self.egonet_offsets).astype(np.int32)
        self._degree = np.bincount(self.ends.ravel()).astype(np.int32)

        by_person, offsets = group_rows(self.person.astype(np.int64), people)
        self.periods_active = np.diff(offsets)
        place = np.arange(len(by_person))
        later = np.repeat(offsets[1:], self.periods_active) - place - 1
        if consecutive:
            later = (later > 0) & (np.diff(self.period[by_person], append=-1) == 1)
        if (rows := int(later.sum())) > MAX_ROWS:
            raise InputError(
                f"These periods give {rows:,} rows (a person in a pair of periods), and the limit "
                f"is {MAX_ROWS:,}. Give --pairs consecutive, or fewer --periods."
            )
        # The row of egonets e and f is base[e] + place[f].
        base = np.cumsum(later) - later - place - 1
        self._base, self._place = np.empty((2, len(place)), np.int32)
        self._base[by_person], self._place[by_person] = base, place
        self.first = np.repeat(by_person, later).astype(np.int32)
        self.second = by_person[np.arange(rows) - self._base[self.first]].astype(np.int32)
        self._previous = self._link(self.ends)

    def jaccard(self, rewired: Array | None = None) -> Floats:
        """Equation 1 for each row, on the observed edges or on others with the same degrees."""
        if rewired is None:
            shared = self._products(self.ends, self._previous, None)
        else:
            shared = self._products(rewired, self._link(rewired), None)
        return _over_union(shared, self._degree, self.first, self.second)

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
            totals[base[min(a, b)] + place[min(c, d)]] += product
            totals[base[max(a, b)] + place[max(c, d)]] += product
        count = 0


@kernel
def _sum_squares(ends: Array, weights: Floats, egonets: int) -> Floats:
    squares = np.zeros(egonets)
    for edge in range(len(ends)):
        squares[ends[edge, 0]] += weights[edge] ** 2
        squares[ends[edge, 1]] += weights[edge] ** 2
    return squares


@kernel
def _over_union(shared: Floats, degree: Array, first: Array, second: Array) -> Floats:
    for row in range(len(shared)):
        shared[row] /= degree[first[row]] + degree[second[row]] - shared[row]
    return shared


@kernel
def _over_norms(products: Floats, squares: Floats, first: Array, second: Array) -> Floats:
    for row in range(len(products)):
        products[row] = min(products[row] / np.sqrt(squares[first[row]] * squares[second[row]]), 1)
    return products
