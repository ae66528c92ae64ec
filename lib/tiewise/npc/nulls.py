"""Where each observed similarity stands among its null model's draws. No draw is stored."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tiewise.kernels.arrays import Bools, Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.npc.egonets import Egonets
from tiewise.npc.random import shuffle, stream_of
from tiewise.npc.rewiring import ATTEMPTS_PER_EDGE, Rewiring

EQUAL_WITHIN = 1e-9

# Draws are summed as whole multiples of 1 / _UNITS, so that sums are exact in any order.
# The squares of MAX_RANDOMISATIONS draws still fit 63 bits.
_UNITS = 2**23
_REWIRING, _SHUFFLING = range(2)


class Standing(NamedTuple):
    """Observed similarities against their null, row by row."""

    alpha: Floats
    null_mean: Floats
    null_sd: Floats
    z: Floats
    uninformative: Bools


def jaccard_draws(
    egonets: Egonets, seed: int, draws: range, attempts_per_edge: int = ATTEMPTS_PER_EDGE
) -> Iterator[Floats]:
    """Each row's Jaccard similarity under P[k], draw by draw."""
    rewired = np.empty_like(egonets.ends)
    periods = []
    for period, edges in _periods_with_edges(egonets):
        first_egonet = int(egonets.egonet_offsets[period])
        rewiring = Rewiring(egonets.ends[edges] - first_egonet, attempts_per_edge)
        periods.append((period, rewiring, rewired[edges], first_egonet))
    for draw in draws:
        for period, rewiring, ends, first_egonet in periods:
            rewiring.draw(stream_of(seed, period, draw, _REWIRING), ends)
            ends += first_egonet
        yield egonets.jaccard(rewired)


def cosine_draws(egonets: Egonets, seed: int, draws: range) -> Iterator[Floats]:
    """Each row's cosine similarity under P[L, p(w)], draw by draw."""
    weights = np.empty_like(egonets.weights)
    periods = list(_periods_with_edges(egonets))
    for draw in draws:
        weights[:] = egonets.weights
        for period, edges in periods:
            shuffle(weights[edges], stream_of(seed, period, draw, _SHUFFLING))
        yield egonets.cosine(weights)


def tally(observed: Floats, draws: Iterator[Floats]) -> Ints:
    """For each row: draws below less draws above, their sum, and their sum of squares.

    The tallies of separate draws add up to the tally of all.
    """
    sums = np.zeros((len(observed), 3), np.int64)
    for drawn in draws:
        _add_draw(observed, drawn, sums)
    return sums


def standing(observed: Floats, sums: Ints, draws: int) -> Standing:
    balance, total, squares = sums.T
    # Centring in integers is exact, so a null that cannot vary has a deviation of exactly 0.
    centre, excess = np.divmod(total, draws)
    variance = (squares - centre * (total + excess)) / draws - (excess / draws) ** 2
    is_fixed = variance <= 0
    always_equal = is_fixed & (balance == 0)
    mean = np.where(always_equal, observed, total / draws / _UNITS)
    sd = np.sqrt(np.maximum(variance, 0)) / _UNITS
    z = (observed - mean) / np.where(is_fixed, np.nan, sd)
    return Standing(balance / draws, mean, sd, z, always_equal & (observed > 0))


def _periods_with_edges(egonets: Egonets) -> Iterator[tuple[int, slice]]:
    for period, (first, last) in enumerate(pairwise(egonets.period_offsets.tolist())):
        if last > first:
            yield period, slice(first, last)


@kernel
def _add_draw(observed: Floats, drawn: Floats, sums: Ints) -> None:
    for row in range(len(observed)):
        lead = observed[row] - drawn[row]
        units = np.int64(drawn[row] * _UNITS + 0.5)
        sums[row, 0] += np.int64(lead > EQUAL_WITHIN) - np.int64(lead < -EQUAL_WITHIN)
        sums[row, 1] += units
        sums[row, 2] += units * units
