"""How far apart two people's daily rhythms are, and how far chance alone would put them."""

import math

import numpy as np

from tiewise.kernels.arrays import Array, Floats, Ints, mix_pair
from tiewise.kernels.jit import kernel

_SERIES_FROM = 6.0
"""With this many events expected in an hour, the series is within 1% of the exact sum."""
_NEGLIGIBLE = 1e-5
_X_LOG_X = np.arange(1 << 15) * np.log(np.arange(1 << 15).clip(1))
_REMEMBERED = 1 << 15


@kernel
def daily_divergences(
    first_counts: Array, first_rows: Ints, second_counts: Array, second_rows: Ints
) -> tuple[Floats, Floats]:
    """Plain and corrected Jensen-Shannon divergence, for pairs of rows of 24 hourly counts."""
    plain, corrected = np.empty(len(first_rows)), np.empty(len(first_rows))
    # An hour's bias depends on three small counts that recur, so it is kept under their hash.
    biases, cases = np.empty(_REMEMBERED), np.zeros(_REMEMBERED, np.uint64)

    for tie in range(len(first_rows)):
        few, many = first_counts[first_rows[tie]], second_counts[second_rows[tie]]
        n, m = 0, 0
        for hour in range(24):
            n += few[hour]
            m += many[hour]
        if n > m:
            few, many, n, m = many, few, m, n
        if n == 0:
            plain[tie] = corrected[tie] = math.nan
            continue
        scales, totals = (1 / n, 1 / m, math.log(2 * m), math.log(2 * n)), mix_pair(n, m)
        divergence = bias = 0.0
        for hour in range(24):
            divergence += _term(few[hour], many[hour], n, m, scales)
            pooled = few[hour] + many[hour]
            case = totals + np.uint64(pooled)
            slot = case % np.uint64(_REMEMBERED)
            if cases[slot] != case:
                cases[slot], biases[slot] = case, _expected_term(pooled, n, m, scales)
            bias += biases[slot]
        # Rounded, so that equal rhythms give exactly 0 and equal cases tie when ranked.
        plain[tie] = abs(np.rint(divergence * 1e12)) / 1e12
        corrected[tie] = np.rint((divergence - bias) * 1e12) / 1e12
    return plain, corrected


@kernel
def _x_log_x(x: int) -> float:
    return _X_LOG_X[x] if x < len(_X_LOG_X) else x * math.log(x)


@kernel
def _term(x: int, y: int, n: int, m: int, scales: tuple[float, float, float, float]) -> float:
    """One hour's part of the divergence, with x of one person's n events and y of the other's m.

    The shares are put over one denominator, so that each logarithm is of a whole number.
    """
    per_n, per_m, log_2m, log_2n = scales
    own = (_x_log_x(x) + x * log_2m) * per_n + (_x_log_x(y) + y * log_2n) * per_m
    return (own - _x_log_x(x * m + y * n) * per_n * per_m) / 2


@kernel
def _expected_term(pooled: int, n: int, m: int, scales: tuple[float, float, float, float]) -> float:
    """The mean of `_term` if the pair's events were dealt at random, n to one and m to the other.

    The first person's count is then hypergeometric. Two people with one rhythm are such a deal.
    """
    if pooled * n >= _SERIES_FROM * (n + m):
        return _series(float(pooled), float(n), float(m), scales[0], scales[1])
    weight, weights, total = 1.0, 0.0, 0.0
    for x in range(max(0, pooled - m), min(pooled, n) + 1):
        weights += weight
        total += weight * _term(x, pooled - x, n, m, scales)
        weight *= (pooled - x) * (n - x) / ((x + 1) * (m - pooled + x + 1))
        if weight < _NEGLIGIBLE * weights:
            break
    return total / weights


@kernel
def _series(pooled: float, n: float, m: float, u: float, v: float) -> float:
    """Taylor's series of `_term` about the mean count, through the fourth central moment."""
    everyone = n + m
    second = pooled * n * m * (everyone - pooled) / (everyone**2 * (everyone - 1))
    third = second * (m - n) * (everyone - 2 * pooled) / (everyone * (everyone - 2))
    scale, w = everyone / pooled, (u - v) / 2
    return (
        second * scale / 2 * ((u**2 + v**2) / 2 - w**2)
        - third * scale**2 / 6 * ((u**3 - v**3) / 2 - w**3)
        + second**2 * scale**3 / 4 * ((u**4 + v**4) / 2 - w**4)
    )
