"""What a predictor adds to a model of contacts, degrees and activity.

Those five numbers predict much of a tie's overlap even in a random graph, so a predictor that only
reflects them has discovered nothing about the tie.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from tiewise.kernels.arrays import Floats
from tiewise.prediction.boosting import fit_booster
from tiewise.prediction.columns import SMALLEST_GAIN
from tiewise.prediction.cutoffs import FOLDS, Cutoffs
from tiewise.prediction.metrics import Estimate, mean_mcc
from tiewise.prediction.ranks import Ranked
from tiewise.prediction.sample import TrainingSample
from tiewise.prediction.uncertainty import critical_value, standard_error

TESTED_TIES = 100_000
"""With so many, the noise is well under `SMALLEST_GAIN`, and more would only cost time."""

_LEVEL = 0.01
"""Stricter than 5%, because the error leaves out how the fits vary from one sample to the next."""
_MOST_STEPS = 16


class Addition(NamedTuple):
    gain: float
    """In mean MCC."""
    noise: float
    """The gain that chance seldom gives to any of the predictors tried."""

    @property
    def is_beyond_chance(self) -> bool:
        return self.gain > max(self.noise, SMALLEST_GAIN)


def degree_terms(sample: TrainingSample) -> list[Floats]:
    """The smaller and larger degree, and the term that a random graph's overlap grows with."""
    a, b = sample.context["degree_a"], sample.context["degree_b"]
    return [np.fmin(a, b), np.fmax(a, b), (a - 1) * (b - 1) / np.fmax(a + b - 2, 1)]


class Baseline:
    """A regression of the target's rank on the controls' ranks and on boosted trees of them.

    The trees follow any shape, and the ranks keep a small sample's fit from being coarse. Every
    estimate is for a tie that the fit did not see.
    """

    def __init__(self, sample: TrainingSample, cutoffs: Cutoffs, seed: int, pool: Executor) -> None:
        sample, self._cutoffs = sample.head(TESTED_TIES), cutoffs.head(TESTED_TIES)
        self._people = sample.people
        self._folds = [np.flatnonzero(sample.folds == number) for number in range(FOLDS)]
        self._target = Ranked.of(sample.targets[sample.target]).ranks - 0.5
        events = sample.context["events_a"], sample.context["events_b"]
        controls = [sample.predictors["contacts"], np.fmin(*events), np.fmax(*events)]
        ranks = np.column_stack([_centred(each) for each in (*controls, *degree_terms(sample))])
        boosted = np.empty(len(sample))

        def fit(number: int) -> None:
            train = sample.folds != number
            booster = fit_booster(ranks[train], self._target[train], seed, is_rough=True)
            boosted[~train] = booster.predict(ranks[~train], num_threads=1)

        list(pool.map(fit, range(FOLDS)))
        self._design = np.column_stack([np.ones(len(sample)), boosted, ranks])
        alone = self._held_out_mcc(self._design)
        # Controls that tell nothing can score under 0, and making that up would be no gain.
        self._alone = alone if alone.value > 0 else Estimate(0.0, np.zeros(len(sample)))

    @property
    def mcc(self) -> float:
        return self._alone.value

    def adding(self, columns: Sequence[Floats], tried: int = 1) -> Addition:
        """What these columns add together, as one of `tried` predictors (Bonferroni's correction).

        One column enters as its rank and as steps, so that its effect need not be monotonic.
        """
        columns = [column[:TESTED_TIES] for column in columns]
        terms = [_centred(column) for column in columns]
        if len(columns) == 1:
            steps = int(np.clip(np.sqrt(len(self._target)) / 8, 3, _MOST_STEPS))
            codes = Ranked.of(columns[0]).binned(steps).codes
            terms += [(codes == step) / 4 for step in range(codes.max() + 1)]
        gain = self._held_out_mcc(np.column_stack([self._design, *terms])).less(self._alone)
        margin = critical_value(_LEVEL / tried, self._people)
        return Addition(gain.value, margin * standard_error(gain.influence, self._people))

    def _held_out_mcc(self, design: Floats) -> Estimate:
        parts = [design[fold] for fold in self._folds]
        grams = [part.T @ part for part in parts]
        moments = [self._target[fold] @ part for fold, part in zip(self._folds, parts, strict=True)]
        ridge = np.eye(design.shape[1])
        estimates = np.empty(len(design))
        for fold, part, gram, moment in zip(self._folds, parts, grams, moments, strict=True):
            weights = np.linalg.solve(sum(grams) - gram + ridge, sum(moments) - moment)
            estimates[fold] = part @ weights
        # At each cutoff, as many ties are called high as are high. No threshold is fitted.
        lows = np.cumsum(np.bincount(self._cutoffs.bands, minlength=len(self._cutoffs) + 1))[:-1]
        bands = np.searchsorted(np.sort(estimates)[np.maximum(lows - 1, 0)], estimates)
        return mean_mcc(((1 << bands) - 1).astype(np.uint32), self._cutoffs)


def _centred(values: Floats) -> Floats:
    return Ranked.of(values).ranks - 0.5
