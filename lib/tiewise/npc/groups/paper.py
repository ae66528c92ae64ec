"""The paper's tests of a group's values against everyone's, worked out from histograms."""

from typing import Any

import numpy as np
from scipy import stats

from tiewise.kernels.arrays import Floats, Ints
from tiewise.npc.counts import Histogram

_PAPER_STRICT_P, _PAPER_LOOSE_P = 0.001, 0.01
_EXACT_KS_UP_TO = 10_000


def paper_tests(group: Histogram, everyone: Histogram) -> dict[str, Any]:
    """Every value of the group is among everyone's."""
    counts = np.zeros_like(everyone.counts)
    counts[np.searchsorted(everyone.values, group.values)] = group.counts
    bm_statistic, bm_p = _brunner_munzel(counts, everyone.counts)
    ks_statistic, ks_p, ks_location = _kolmogorov_smirnov(everyone.values, counts, everyone.counts)
    lower_p, higher_p = np.sort([bm_p, ks_p])
    return {
        "bm_statistic": bm_statistic,
        "bm_p": bm_p,
        "ks_statistic": ks_statistic,
        "ks_p": ks_p,
        "ks_location": ks_location,
        "paper_rule": lower_p < _PAPER_STRICT_P and higher_p < _PAPER_LOOSE_P,
    }


def _brunner_munzel(own: Ints, everyone: Ints) -> tuple[float, float]:
    n, m = own.sum(), everyone.sum()

    def placements(counts: Ints, among: Ints) -> tuple[float, float]:
        """The mean share of the other side under a value, ties counting half, and its variance."""
        share, size = (np.cumsum(among) - among / 2) / among.sum(), counts.sum()
        mean = np.average(share, weights=counts)
        return mean, np.average((share - mean) ** 2, weights=counts) / (size - 1)

    (_, own_part), (effect, everyones_part) = placements(own, everyone), placements(everyone, own)
    variance = own_part + everyones_part
    if variance == 0:
        return np.nan, np.nan
    statistic = (effect - 0.5) / np.sqrt(variance)
    freedom = variance**2 / (own_part**2 / (n - 1) + everyones_part**2 / (m - 1))
    return statistic, 2 * stats.t.sf(abs(statistic), freedom)


def _kolmogorov_smirnov(values: Floats, own: Ints, everyone: Ints) -> tuple[float, float, float]:
    """The group's distribution function less everyone's, where they are furthest apart."""
    n, m = int(own.sum()), int(everyone.sum())
    if m <= _EXACT_KS_UP_TO:
        found = stats.ks_2samp(np.repeat(values, own), np.repeat(values, everyone))
        return found.statistic * found.statistic_sign, found.pvalue, found.statistic_location
    gaps = np.cumsum(own) / n - np.cumsum(everyone) / m
    peak = np.abs(gaps).argmax()
    return gaps[peak], stats.kstwo.sf(abs(gaps[peak]), round(n * m / (n + m))), values[peak]
