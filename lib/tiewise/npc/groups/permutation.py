"""How often a group's residuals sum as far from 0 when people are permuted inside their strata.

The permuted totals are widened by `spread`, for the dependence between members.
"""

import numpy as np
from scipy import stats

from tiewise.kernels.arrays import Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.npc.groups.adjustment import Adjustment
from tiewise.npc.random import random_below


def approximate_test(
    adjustment: Adjustment, strata: Ints, members: Ints, total: Floats, spread: float
) -> tuple[Floats, Floats]:
    """A group's difference from others and its p, given its members in each of its strata.

    The p is that of a gamma distribution with the first three moments of all permutations.
    """
    size = adjustment.sizes[strata].astype(np.float64)
    mixing = members * (size - members)
    if not mixing.any():
        return np.zeros_like(total), np.ones_like(total)
    variance = mixing / np.maximum(size - 1, 1) @ adjustment.variance[strata]
    tilt = mixing * (size - 2 * members) / np.maximum((size - 1) * (size - 2), 1)
    sd = np.sqrt(np.where(variance > 0, variance, np.inf))
    tails, z = (
        stats.pearson3(tilt @ adjustment.third_moment[strata] / sd**3),
        np.abs(total) / sd / spread,
    )
    return total / (mixing / size).sum(), np.minimum(tails.sf(z) + tails.cdf(-z), 1)


def permuted_p(
    residuals: Ints, strata: Ints, group: Ints, spread: float, permutations: int, stream: int
) -> Floats:
    """The p of each group in each measure. `strata` holds the offsets of each stratum's people."""
    totals = np.zeros((group.max() + 1, residuals.shape[1]), np.int64)
    _add_by_group(residuals, group, totals)
    # Each residual is rounded, so totals that would be equal may differ by a unit a person.
    observed = np.abs(totals) / spread - len(group)
    as_far = _count_as_far(residuals, strata, group.copy(), observed, permutations, stream)
    return (as_far + 1) / (permutations + 1)


@kernel
def _count_as_far(
    residuals: Ints, strata: Ints, group: Ints, observed: Floats, permutations: int, stream: int
) -> Ints:
    totals, as_far = np.zeros(observed.shape, np.int64), np.zeros(observed.shape, np.int64)
    for permutation in range(permutations):
        for stratum in range(len(strata) - 1):
            for person in range(strata[stratum], strata[stratum + 1] - 1):
                choices = strata[stratum + 1] - person
                other = person + random_below(stream, permutation * len(group) + person, choices)
                group[person], group[other] = group[other], group[person]
        _add_by_group(residuals, group, totals)
        as_far += np.abs(totals) >= observed
    return as_far


@kernel
def _add_by_group(residuals: Ints, group: Ints, totals: Ints) -> None:
    totals[:] = 0
    for person, own in enumerate(group):
        for measure in range(residuals.shape[1]):
            totals[own, measure] += residuals[person, measure]
