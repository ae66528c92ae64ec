"""How well a score agrees with labels: AUC or Spearman's rho, with each tie's influence."""

import numpy as np

from tiewise.kernels.arrays import Bools, Floats
from tiewise.prediction.metrics import Estimate
from tiewise.prediction.ranks import Ranked


def auc(score: Floats, close: Bools) -> Estimate:
    """The chance that a close tie outscores another, with equal scores as a half.

    The influences are DeLong's placement values.
    """
    ranked, positives, negatives = Ranked.of(score), close.sum(), (~close).sum()
    beaten = _weight_below(ranked, ~close) / negatives
    beating = 1 - _weight_below(ranked, close) / positives
    value = float(beaten[close].mean())
    return Estimate(
        value, np.where(close, (beaten - value) / positives, (beating - value) / negatives)
    )


def rank_correlation(score: Floats, labels: Floats) -> Estimate:
    """Spearman's rho, or 0 for a constant score."""
    first, second = Ranked.of(score), Ranked.of(labels)
    both, one, other = (
        _covariance(*pair) for pair in ((first, second), (first, first), (second, second))
    )
    if min(len(first.counts), len(second.counts)) < 2:
        return Estimate(0.0, np.zeros(len(score)))
    spread = np.sqrt(one.value * other.value)
    value = float(both.value / spread)
    relative = one.influence / one.value + other.influence / other.value
    return Estimate(value, both.influence / spread - value / 2 * relative)


def _covariance(first: Ranked, second: Ranked) -> Estimate:
    """The covariance of ranks. A tie adds its own product, and raises the ranks above its own."""
    u, v, ties = first.ranks - 0.5, second.ranks - 0.5, len(first.order)
    influence = u * v - (_weight_below(first, v) + _weight_below(second, u)) / ties
    return Estimate(float(u @ v / ties), (influence - influence.mean()) / ties)


def _weight_below(ranked: Ranked, weights: Floats | Bools) -> Floats:
    """For each tie, the weights of the ties of lower value, and half of those of equal value."""
    totals = np.bincount(ranked.order, weights)
    below: Floats = (np.cumsum(totals) - totals / 2)[ranked.order]
    return below
