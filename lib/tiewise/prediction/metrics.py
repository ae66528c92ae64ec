"""Matthews correlation and its bootstrap errors."""

import numpy as np

from tiewise.kernels.arrays import Floats, Ints

_REPLICATES = 200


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
