"""Where each observed similarity stands among its null model's draws. No draw is stored."""

from typing import Any, NamedTuple

import numpy as np

from tiewise.kernels.arrays import Bools, Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.npc.observation import Degrees

EQUAL_WITHIN = 1e-9

# Draws are summed as whole multiples of 1 / _UNITS, so that sums are exact in any order.
# The squares of MAX_RANDOMISATIONS draws still fit 63 bits.
_UNITS = 2**23


class Standing(NamedTuple):
    """Observed similarities against their null, row by row."""

    alpha: Floats
    null_mean: Floats
    null_sd: Floats
    z: Floats
    uninformative: Bools

    @staticmethod
    def of(observed: Floats, alpha: Floats, mean: Floats, sd: Floats) -> Standing:
        always_equal = (sd == 0) & (alpha == 0)
        mean = np.where(always_equal, observed, mean)
        z = (observed - mean) / np.where(sd == 0, np.nan, sd)
        return Standing(alpha, mean, sd, z, always_equal & (observed > 0))

    @staticmethod
    def among_draws(observed: Floats, tally: Ints, draws: int) -> Standing:
        return Standing.of(observed, tally[:, 0] / draws, *mean_and_sd(tally, draws))


class Chance(NamedTuple):
    """What a null model says of one bucket's rows."""

    similarities: dict[str, Standing]
    common: Floats
    common_variance: Floats
    """The mean and the variance of each row's number of common partners."""
    inflation: dict[str, Floats]
    """By similarity, for each person: the variance of the sum of their rows, over the sum of the
    rows' variances. It exceeds 1 because pairs share periods."""


def empty_tally(rows: int) -> Ints:
    """For each row: draws below less draws above, their sum, and their sum of squares.

    The tallies of separate draws add up to the tally of all.
    """
    return np.zeros((rows, 3), np.int64)


@kernel
def tally_terms(observed: float, drawn: float) -> tuple[Any, Any, Any]:
    """What one draw, between 0 and 1, adds to a row's tally."""
    lead, units = observed - drawn, np.int64(drawn * _UNITS + 0.5)
    return np.int64(lead > EQUAL_WITHIN) - np.int64(lead < -EQUAL_WITHIN), units, units * units


@kernel
def add_draw(observed: Floats, drawn: Floats, tally: Ints) -> None:
    for row in range(len(observed)):
        balance, units, square = tally_terms(observed[row], drawn[row])
        tally[row, 0] += balance
        tally[row, 1] += units
        tally[row, 2] += square


def mean_and_sd(tally: Ints, draws: int) -> tuple[Floats, Floats]:
    _, total, squares = tally.T
    # Centring in integers is exact, so a null that cannot vary has a deviation of exactly 0.
    centre, excess = np.divmod(total, draws)
    variance = (squares - centre * (total + excess)) / draws - (excess / draws) ** 2
    return total / draws / _UNITS, np.sqrt(np.maximum(variance, 0)) / _UNITS


def inflation_from(
    offsets: Ints, rows: Degrees, variance: Floats, from_a: Floats, from_b: Floats
) -> Floats:
    """`Chance.inflation`, given the part of each row's variance that either period alone causes.

    The parts that one period causes in different rows are taken to move together.
    """
    periods = int(rows.period_b.max()) + 1
    return _inflation(offsets, rows.period_a, rows.period_b, variance, from_a, from_b, periods)


def largest_inflation(offsets: Ints, rows: Degrees, counted: Bools) -> Floats:
    """The inflation if the `counted` rows were alike, and each period caused half of each."""
    variance = counted.astype(np.float64)
    return inflation_from(offsets, rows, variance, variance / 2, variance / 2)


@kernel
def _inflation(
    offsets: Ints,
    period_a: Ints,
    period_b: Ints,
    variance: Floats,
    from_a: Floats,
    from_b: Floats,
    periods: int,
) -> Floats:
    out, deviation = np.ones(len(offsets) - 1), np.zeros(periods)
    for person in range(len(out)):
        total = covariance = 0.0
        for row in range(offsets[person], offsets[person + 1]):
            a, b = np.sqrt(from_a[row]), np.sqrt(from_b[row])
            total += variance[row]
            covariance += a * deviation[period_a[row]] + b * deviation[period_b[row]]
            deviation[period_a[row]] += a
            deviation[period_b[row]] += b
        for row in range(offsets[person], offsets[person + 1]):
            deviation[period_a[row]] = deviation[period_b[row]] = 0
        if total > 0:
            out[person] += 2 * covariance / total
    return out
