"""Predictors in order, and whether each beats `contacts` by more than the noise."""

from collections.abc import Mapping
from concurrent.futures import Executor

import numpy as np
import pandas as pd

from tiewise.kernels.arrays import Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.prediction.arrays import Bytes, Indices
from tiewise.prediction.cutoffs import Cutoffs
from tiewise.prediction.grid import Result
from tiewise.prediction.metrics import mcc
from tiewise.prediction.sample import Sample

_REPLICATES = 256
_BAND_BITS = 8


def rank_predictors(
    singles: Mapping[str, Result], sample: Sample, cutoffs: Cutoffs, seed: int, pool: Executor
) -> pd.DataFrame:
    """If `contacts` is constant, it is not among `singles` and counts as an MCC of 0."""
    present = draw_people(sample.people, seed)

    def replicates(result: Result) -> Floats:
        assert result.verdicts is not None
        return mean_mcc(result.verdicts, cutoffs, present)

    drawn = dict(zip(singles, pool.map(replicates, singles.values()), strict=True))
    baseline = singles["contacts"].best if "contacts" in singles else 0.0
    table = pd.DataFrame(
        {
            "target": cutoffs.target,
            "predictor": list(singles),
            "origin": [sample.origins.get(name, "paper") for name in singles],
            "mcc": [result.best for result in singles.values()],
            "noise": [noise_of(own, drawn.get("contacts", 0.0)) for own in drawn.values()],
        }
    ).sort_values("mcc", ascending=False, kind="stable", ignore_index=True)
    table["gain"] = table["mcc"] - baseline
    return table.assign(rank=table.index + 1, beats_contacts=table["gain"] > table["noise"])


def noise_of(replicates: Floats, baseline: Floats | float) -> float:
    """Two standard deviations of a paired difference."""
    return float(2 * (replicates - baseline).std(ddof=1))


def draw_people(people: Ints, seed: int) -> Bytes:
    """Whether each tie is in each replicate of a bootstrap over people.

    A person counts twice or not at all, which has the mean and variance of drawing with
    replacement. A tie is present if both its people are, and the MCC ignores the common factor.
    """
    rng = np.random.default_rng(seed)
    coins = rng.integers(256, size=(people.max() + 1, _REPLICATES // 8), dtype=np.uint8)
    return np.unpackbits(coins[people[0]] & coins[people[1]], axis=1)


def mean_mcc(verdicts: Indices, cutoffs: Cutoffs, present: Bytes) -> Floats:
    """The MCC averaged over the cutoffs, in each replicate."""
    # Ties with the same band and verdicts fall in the same cell of every confusion matrix.
    kind_of_tie, kinds = pd.factorize(verdicts.astype(np.int64) << _BAND_BITS | cutoffs.bands)
    places = np.arange(len(cutoffs))[:, None]
    truth = kinds % (1 << _BAND_BITS) > places
    cell = 2 * truth + ((kinds >> _BAND_BITS >> places) & 1)
    confusion = _sum_by(kind_of_tie, present, cell)
    scores: Floats = mcc(np.moveaxis(confusion, 2, 0).reshape(-1, len(cutoffs), 2, 2)).mean(axis=1)
    return scores


@kernel
def _sum_by(kind_of_tie: Ints, present: Bytes, cell: Ints) -> Ints:
    """The ties present in each (cutoff, cell, replicate)."""
    cutoffs, kinds = cell.shape
    replicates = present.shape[1]
    by_kind = np.zeros((kinds, replicates), np.int32)
    for tie, kind in enumerate(kind_of_tie):
        sums, drawn = by_kind[kind], present[tie]
        for replicate in range(replicates):
            sums[replicate] += drawn[replicate]
    confusion = np.zeros((cutoffs, 4, replicates), np.int64)
    for kind in range(kinds):
        for cutoff in range(cutoffs):
            confusion[cutoff, cell[cutoff, kind]] += by_kind[kind]
    return confusion
