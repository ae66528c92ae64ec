import math

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.special import xlogy
from scipy.stats import hypergeom

from tiewise.tie_table.rhythm import daily_divergences

RHYTHM = np.exp(-(((np.arange(24) - 15) / 5) ** 2))
RHYTHM /= RHYTHM.sum()


def divergences(first, second):
    first, second = (np.atleast_2d(counts).astype(np.int32) for counts in (first, second))
    rows = np.arange(len(first))
    return daily_divergences(first, rows, second, rows)


def at(*hours):
    return np.bincount(np.array(hours, int), minlength=24)


def test_by_hand():
    assert divergences(at(9, 20), at(9, 9, 20, 20))[0] == 0
    assert np.isnan(divergences(at(9), at())).all()
    # Two of the six deals of (9, 9, 20, 20) keep the hours apart, at ln 2; the rest give 0.
    plain, corrected = divergences(at(9, 9), at(20, 20))
    assert (*plain, *corrected) == pytest.approx((math.log(2), math.log(2) * (1 - 2 / 6)))


@pytest.mark.parametrize(("n", "m"), [(1, 7), (30, 30), (90, 110), (120, 4000), (60_000, 90_000)])
def test_against_scipy(n, m):
    random = np.random.default_rng(n)
    first, second = random.multinomial(n, RHYTHM), random.multinomial(m, np.roll(RHYTHM, 2))
    bias = 0
    for pooled in first + second:
        x = np.arange(pooled + 1)
        p, q = x / n, (pooled - x) / m
        terms = (xlogy(p, p) + xlogy(q, q) - xlogy(p + q, (p + q) / 2)) / 2
        bias += hypergeom.pmf(x, n + m, pooled, n) @ terms
    (plain,), (corrected,) = divergences(first, second)
    assert plain == pytest.approx(jensenshannon(first, second) ** 2)
    assert plain - corrected == pytest.approx(bias, rel=0.01)


@pytest.mark.parametrize(("n", "m"), [(1, 1), (2, 40), (10, 10), (150, 300)])
def test_one_rhythm_averages_zero_however_few_the_events(n, m):
    random = np.random.default_rng(m)
    plain, corrected = divergences(*(random.multinomial(size, RHYTHM, 5000) for size in (n, m)))
    assert abs(corrected.mean()) < 0.02 * plain.mean()
