"""How far apart two people's daily rhythms are, and how far chance alone would put them."""

import math

import numpy as np

from tiewise.kernels.arrays import Array, Floats, Ints
from tiewise.kernels.jit import kernel

_SERIES_FROM = 6.0
"""With this many events expected in an hour, the series is within 1% of the exact sum."""
_NEGLIGIBLE = 1e-5
_TABULATED = 4096


@kernel
def daily_divergences(
    first_counts: Array, first_rows: Ints, second_counts: Array, second_rows: Ints
) -> tuple[Floats, Floats]:
    """Plain and corrected Jensen-Shannon divergence, for pairs of rows of 24 hourly counts."""
    plain, corrected = np.empty(len(first_rows)), np.empty(len(first_rows))
    x_log_x = np.zeros(_TABULATED)
    for x in range(1, _TABULATED):
        x_log_x[x] = x * math.log(x)
    # Hours with one pooled count have one bias, so it is worked out once a tie.
    bias_of, bias_tie = np.empty(_TABULATED), np.zeros(_TABULATED, np.int64)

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
        sizes = (1 / n, 1 / m, math.log(n), math.log(m))
        divergence = bias = 0.0
        for hour in range(24):
            pooled = few[hour] + many[hour]
            if pooled == 0:
                continue
            divergence += _term(few[hour], many[hour], sizes, x_log_x)
            slot = min(pooled, _TABULATED - 1)
            if bias_tie[slot] != tie + 1 or slot != pooled:
                bias_of[slot] = _expected_term(pooled, n, m, sizes, x_log_x)
                bias_tie[slot] = tie + 1 if slot == pooled else 0
            bias += bias_of[slot]
        # Rounded, so that equal rhythms give exactly 0 and equal cases tie when ranked.
        plain[tie] = abs(np.rint(divergence * 1e12)) / 1e12
        corrected[tie] = np.rint((divergence - bias) * 1e12) / 1e12
    return plain, corrected


@kernel
def _term(x: int, y: int, sizes: tuple[float, float, float, float], x_log_x: Floats) -> float:
    """One hour's part of the divergence, with x of one person's events and y of the other's."""
    per_n, per_m, log_n, log_m = sizes
    p, q = x * per_n, y * per_m
    if x == 0 or y == 0:
        return (p + q) * math.log(2) / 2
    if max(x, y) < _TABULATED:
        own = x_log_x[x] * per_n - p * log_n + x_log_x[y] * per_m - q * log_m
    else:
        own = p * math.log(p) + q * math.log(q)
    return float(own - (p + q) * math.log((p + q) / 2)) / 2


@kernel
def _expected_term(
    pooled: int, n: int, m: int, sizes: tuple[float, float, float, float], x_log_x: Floats
) -> float:
    """The mean of `_term` if the pair's events were dealt at random, n to one and m to the other.

    The first person's count is then hypergeometric. Two people with one rhythm are such a deal.
    """
    expected = pooled * n / (n + m)
    if expected >= _SERIES_FROM:
        return _series(float(pooled), float(n), float(m), sizes[0], sizes[1])
    weight, weights, total = 1.0, 0.0, 0.0
    for x in range(max(0, pooled - m), min(pooled, n) + 1):
        weights += weight
        total += weight * _term(x, pooled - x, sizes, x_log_x)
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
