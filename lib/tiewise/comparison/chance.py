"""How much a tie's activity varies between two observations when nothing about it has changed.

A tie's activity is its hours with an event, in which a quick exchange counts once. If its rate is
constant, they divide between old and new as a binomial does, with a variance that is wider by the
tie's burstiness and narrower by the observations' overlap.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc, softmax

from tiewise.kernels.arrays import Array, Bools, Floats, number_pairs

SIGNIFICANCE = 0.05

_PRIOR_GAPS = 20
"""A tie's own gaps say little until it has about this many, so the typical tie lends as many."""
_MULTIPLES = np.array([[1], [1 / 16], [1 / 4], [4], [16]])
_EM_ROUNDS = 40
_HEAVY_TAILED = 1.5
"""Past this typical dispersion, gaps too long to fit in an observation add to what is seen."""
_MOST_UNSEEN = 1.5
_TINY = 1e-9


class Exposure(NamedTuple):
    """Overall activity, in events, in the three parts of the time that the two sides cover."""

    old_only: float
    shared: float
    new_only: float

    @property
    def unshared(self) -> float:
        """The factor by which shared events, being the same on both sides, cut the variance."""
        return (self.old_only + self.new_only) / (sum(self) + self.shared)

    def chances_of_turnover(self, trains: Floats) -> tuple[Floats, Floats]:
        """How likely ties are to seem new, and lost, if their trains fell at random times."""
        return (self.new_only / sum(self)) ** trains, (self.old_only / sum(self)) ** trains


class Counts(NamedTuple):
    """Each array has a row for each tie and the columns old and new, with 0 where it is absent."""

    contacts: Array
    hours: Array
    concentration: Array
    """The sum of the squared gaps, as shares of the observation, with its two ends joined."""


class Verdicts(NamedTuple):
    p: Floats
    rose: Bools
    testable: Bools
    """Whether the tie has so many hours that some division of them would be significant."""


class NullModel(NamedTuple):
    hours_share: float
    contacts_share: float
    """The new side's share of each, in a tie that has not changed."""
    typical_dispersion: float
    unshared: float

    @classmethod
    def fit(cls, sample: Counts, exposure: Exposure) -> Self:
        """Ties count as far as they seem unchanged, or some that surged would make all else fade.

        The sample is fitted by EM as a mixture of rates: the common one, and multiples of it.
        """
        typical = _typical_dispersion(sample)
        weights = 1 / _dispersion(sample, typical)
        old, new = sample.hours.T * weights / exposure.unshared
        mixture, unchanged = np.where(_MULTIPLES == 1, 0.8, 0.05), np.ones(len(weights))
        for _ in range(_EM_ROUNDS):
            odds = _MULTIPLES * _ratio(sample.hours, weights * unchanged)
            fits = np.log(odds) * new - np.log1p(odds) * (old + new) + np.log(mixture + _TINY)
            memberships = softmax(fits, axis=0)
            mixture, unchanged = memberships.mean(axis=1, keepdims=True), memberships[0]
        ratios = (_ratio(counts, weights * unchanged) for counts in (sample.hours, sample.contacts))
        hours_share, contacts_share = (ratio / (1 + ratio) for ratio in ratios)
        return cls(hours_share, contacts_share, typical, exposure.unshared)

    @property
    def activity_ratio(self) -> float:
        return self.contacts_share / (1 - self.contacts_share)

    def independent_trains(self, trains: Array) -> Floats:
        """Where gaps are heavy-tailed, trains come in spells, and so count for fewer."""
        return 1 + (trains.astype(np.float64) - 1) / max(self.typical_dispersion / _HEAVY_TAILED, 1)

    def test(self, ties: Counts) -> Verdicts:
        hours, share = _both(ties.hours), self.hours_share
        # One long exchange can swell a tie's contacts, and the hours of a very busy tie cannot
        # follow overall activity. So the two must agree, and their harmonic mean is tested.
        in_hours = ties.hours[:, 1] / hours - share
        in_contacts = ties.contacts[:, 1] / _both(ties.contacts) - self.contacts_share
        agreement = np.maximum(in_hours * in_contacts, 0)
        moved = 2 * agreement / np.where(agreement > 0, in_hours + in_contacts, 1)
        moved = np.clip(moved, -share, 1 - share)
        # However much is shared, the hours that make up the difference were not.
        difference = np.abs(moved) / np.where(moved > 0, 1 - share, share)
        independent = hours / _dispersion(ties, self.typical_dispersion)
        trials = independent / np.maximum(self.unshared, difference)
        p = _binomial_mid_p(trials * (share + moved), trials * (1 - share - moved), share)
        testable = independent * np.log(min(share, 1 - share)) < np.log(SIGNIFICANCE)
        return Verdicts(p, moved > 0, testable)


def _both(values: Array) -> Floats:
    return np.add(values[:, 0], values[:, 1], dtype=np.float64)


def _ratio(counts: Array, weights: Floats) -> float:
    old, new = (counts.T * weights).sum(axis=1) + 0.5
    return float(new / old)


def _dispersion_terms(ties: Counts) -> tuple[Floats, Floats]:
    """Their ratio estimates the variance of a tie's hours over their mean.

    That is the squared coefficient of variation v of its gaps, and n such gaps have an expected
    concentration of (1 + v) / (n + v). Each side is measured by itself, so that a change between
    them does not pass for burstiness.
    """
    gaps, concentration = np.maximum(ties.hours - 1, 0), ties.concentration
    return _both(gaps * (ties.hours * concentration - 1)), _both(gaps * (1 - concentration))


def _typical_dispersion(sample: Counts) -> float:
    spread, gaps = _dispersion_terms(sample)
    own = np.clip(spread / np.maximum(gaps, _TINY), 0, _both(sample.hours))
    # Ties weigh as the number of their gaps that are long enough to tell anything.
    weights = _both(1 / np.where(sample.hours > 1, sample.concentration, 1) - 1)
    seen = max(1.0, float((own * weights).sum() / max(weights.sum(), _TINY)))
    return seen * min(math.sqrt(max(seen / _HEAVY_TAILED, 1)), _MOST_UNSEEN)


def _dispersion(ties: Counts, typical: float) -> Floats:
    """Never under the typical one: a bursty tie looks regular for as long as a good spell lasts."""
    spread, gaps = _dispersion_terms(ties)
    dispersion: Floats = np.maximum(
        (spread + _PRIOR_GAPS * typical) / (gaps + _PRIOR_GAPS), typical
    )
    return dispersion


def _binomial_mid_p(successes: Floats, failures: Floats, chance: float) -> Floats:
    """Two-sided, for counts that need not be whole. Most ties share theirs with many others."""
    numbers, first = number_pairs(successes.view(np.int64), failures.view(np.int64))
    x, y = np.maximum(successes[first], _TINY), np.maximum(failures[first], _TINY)
    above = (betainc(x, y + 1, chance) + betainc(x + 1, y, chance)) / 2
    p: Floats = 2 * np.minimum(above, 1 - above)[numbers]
    return p
