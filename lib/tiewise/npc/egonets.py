"""A person's partners in each period, and how alike they are in two periods."""

import math
from typing import NamedTuple

import numpy as np

from tiewise.errors import InputError
from tiewise.kernels.arrays import Array, Bools, Floats, Ints, row_of_item
from tiewise.kernels.jit import kernel
from tiewise.npc.settings import MAX_PERIODS_ALL_PAIRS

# A weight is at most this once scaled. Products are summed as whole numbers, in any order.
_LARGEST_WEIGHT = 2.0**19
_SORTED_BY_INSERTION_UP_TO = 16


class PeriodPairs(NamedTuple):
    """The rows to compare: row r has the egonets `first[r]` and `second[r]` of one person."""

    offsets: Ints
    """Each person's rows, which are in order of periods."""
    first: Ints
    second: Ints
    base: Ints
    """The row of egonets e and f is `base[e] + f`."""

    @staticmethod
    def of(egonet_offsets: Ints, period: Array, consecutive: bool) -> PeriodPairs:
        """Egonets are numbered by person, and then by period."""
        active, egonet = np.diff(egonet_offsets), np.arange(len(period))
        later = np.repeat(egonet_offsets[1:], active) - egonet - 1
        if consecutive:
            later = ((later > 0) & (np.diff(period, append=-1) == 1)).astype(np.int64)
        elif (most := int(active.max(initial=0))) > MAX_PERIODS_ALL_PAIRS:
            raise InputError(
                f"Someone is active in {most:,} periods, and the limit for comparing all pairs is "
                f"{MAX_PERIODS_ALL_PAIRS:,}. Give --pairs consecutive, or fewer --periods."
            )
        before = np.append(0, np.cumsum(later))
        base, first = before[:-1] - egonet - 1, np.repeat(egonet, later)
        return PeriodPairs(before[egonet_offsets], first, np.arange(len(first)) - base[first], base)


class Egonets:
    """Ragged rows of arcs, one for each ego, as egonets: an ego in a period where it is active."""

    def __init__(self, arc_offsets: Ints, period: Array, periods: int, consecutive: bool) -> None:
        self._consecutive = consecutive
        self.offsets, self.period, self.degree, self._of_arc = _number(arc_offsets, period, periods)
        self.ego = row_of_item(self.offsets)
        self.pairs = PeriodPairs.of(self.offsets, self.period, consecutive)

    def compare(self, weight: Floats, same_tie: Bools) -> tuple[Array, Floats]:
        """Each row's number of common partners, and its cosine similarity (Equation 2)."""
        scale, squares = _scales_and_squares(self._of_arc, weight, len(self.period))
        first, second, base = self.pairs.first, self.pairs.second, self.pairs.base
        common, products = np.zeros(len(first), np.int32), np.zeros(len(first), np.int64)
        adjacent = self.period if self._consecutive else None
        _add_repeats(self._of_arc, weight, scale, same_tie, adjacent, base, common, products)
        return common, np.minimum(products / np.sqrt(squares[first] * squares[second]), 1)


@kernel
def sort_few(values: Array) -> None:
    """Sort in place, without the allocations that make Numba's sort slow on short arrays."""
    if len(values) > _SORTED_BY_INSERTION_UP_TO:
        values.sort()
        return
    for last in range(1, len(values)):
        value, place = values[last], last
        while place and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value


@kernel
def _number(arc_offsets: Ints, period: Array, periods: int) -> tuple[Ints, Array, Array, Array]:
    offsets = np.zeros(len(arc_offsets), np.int64)
    egonet_period = np.empty(arc_offsets[-1], np.int32)
    degree = np.empty(arc_offsets[-1], np.int32)
    of_arc = np.empty(arc_offsets[-1], np.int32)
    partners, egonet_of = np.zeros(periods, np.int32), np.empty(periods, np.int32)
    count = 0
    for ego in range(len(arc_offsets) - 1):
        for arc in range(arc_offsets[ego], arc_offsets[ego + 1]):
            egonet_period[count] = period[arc]
            count += partners[period[arc]] == 0
            partners[period[arc]] += 1
        sort_few(egonet_period[offsets[ego] : count])
        for egonet in range(offsets[ego], count):
            own = egonet_period[egonet]
            egonet_of[own], degree[egonet], partners[own] = egonet, partners[own], 0
        for arc in range(arc_offsets[ego], arc_offsets[ego + 1]):
            of_arc[arc] = egonet_of[period[arc]]
        offsets[ego + 1] = count
    return offsets, egonet_period[:count].copy(), degree[:count].copy(), of_arc


@kernel
def _scales_and_squares(of_arc: Array, weight: Floats, egonets: int) -> tuple[Floats, Floats]:
    """Each egonet's scale is a power of two, so that whole weights lose nothing."""
    scale, squares = np.zeros(egonets), np.zeros(egonets, np.int64)
    for arc, egonet in enumerate(of_arc):
        scale[egonet] = max(scale[egonet], weight[arc])
    for egonet in range(egonets):
        scale[egonet] = math.ldexp(_LARGEST_WEIGHT, -math.frexp(scale[egonet])[1])
    for arc, egonet in enumerate(of_arc):
        squares[egonet] += np.int64((weight[arc] * scale[egonet]) ** 2 + 0.5)
    return scale, squares.astype(np.float64)


@kernel
def _add_repeats(
    of_arc: Array,
    weight: Floats,
    scale: Floats,
    same_tie: Bools,
    period: Array | None,
    base: Ints,
    common: Array,
    products: Ints,
) -> None:
    """Add up the ties that two egonets share. With `period`, only adjacent ones are compared."""
    for arc, second in enumerate(of_arc):
        earlier = arc
        while same_tie[earlier]:
            earlier -= 1
            first = of_arc[earlier]
            if period is not None and period[second] - period[first] > 1:
                break
            product = weight[earlier] * scale[first] * (weight[arc] * scale[second])
            common[base[first] + second] += 1
            products[base[first] + second] += np.int64(product + 0.5)
