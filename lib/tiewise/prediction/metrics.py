"""Matthews correlation, its bootstrap error, and each tie's influence on it."""

from typing import NamedTuple

import numpy as np

from tiewise.kernels.arrays import Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.prediction.arrays import Indices
from tiewise.prediction.cutoffs import Cutoffs

_REPLICATES = 200


class Estimate(NamedTuple):
    """A statistic, and how much it would grow if each tie counted once more."""

    value: float
    influence: Floats

    def less(self, other: Estimate) -> Estimate:
        """The paired difference of two statistics of the same ties."""
        return Estimate(self.value - other.value, self.influence - other.influence)


def mcc(confusion: Ints | Floats) -> Floats:
    """The Matthews correlation of (..., truth, prediction) counts; 0 if either is constant."""
    counts = confusion.astype(np.float64)
    agreement = counts[..., 0, 0] * counts[..., 1, 1] - counts[..., 0, 1] * counts[..., 1, 0]
    spread = np.sqrt(counts.sum(axis=-1).prod(axis=-1) * counts.sum(axis=-2).prod(axis=-1))
    correlation: Floats = np.divide(agreement, spread, out=np.zeros_like(spread), where=spread > 0)
    return correlation


def mcc_sd(confusion: Ints, seed: int) -> Floats:
    """The standard deviation of `mcc` when ties are drawn again with replacement.

    Drawing ties is drawing from the four counts, so no tie is visited.
    """
    rng = np.random.default_rng(seed)
    counts = confusion.reshape(-1, 4)
    ties = counts.sum(axis=1)
    drawn = rng.multinomial(ties, counts / ties[:, None], (_REPLICATES, len(counts)))
    deviation: Floats = mcc(drawn.reshape(_REPLICATES, *confusion.shape)).std(axis=0, ddof=1)
    return deviation


def mean_mcc(verdicts: Indices, cutoffs: Cutoffs) -> Estimate:
    """The MCC averaged over the cutoffs. Bit k of a tie's verdict says high at cutoff k."""
    counts = confusions(verdicts, cutoffs.bands, len(cutoffs)).astype(np.float64)
    scores = mcc(counts)
    truths, predictions = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    spread = np.sqrt(truths.prod(axis=1, keepdims=True) * predictions.prod(axis=2, keepdims=True))
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = counts[:, ::-1, ::-1] * np.array([[1, -1], [-1, 1]]) / spread
        slopes -= scores[:, None, None] / 2 * (1 / truths + 1 / predictions)
    slopes = np.where(spread > 0, slopes, 0.0) / len(cutoffs)
    return Estimate(float(scores.mean()), _summed_slopes(verdicts, cutoffs.bands, slopes))


@kernel
def confusions(verdicts: Indices, bands: Ints, cutoffs: int) -> Ints:
    """The (cutoff, truth, prediction) counts."""
    counts = np.zeros((cutoffs, 2, 2), np.int64)
    for cutoff in range(cutoffs):
        high = called = both = 0
        for tie in range(len(bands)):
            truth, verdict = int(bands[tie] > cutoff), (verdicts[tie] >> cutoff) & 1
            high += truth
            called += verdict
            both += truth & verdict
        counts[cutoff, 0, 0] = len(bands) - high - called + both
        counts[cutoff, 0, 1] = called - both
        counts[cutoff, 1, 0] = high - both
        counts[cutoff, 1, 1] = both
    return counts


@kernel
def _summed_slopes(verdicts: Indices, bands: Ints, slopes: Floats) -> Floats:
    total = np.zeros(len(bands))
    for tie in range(len(bands)):
        for cutoff in range(len(slopes)):
            total[tie] += slopes[cutoff, int(bands[tie] > cutoff), (verdicts[tie] >> cutoff) & 1]
    return total
