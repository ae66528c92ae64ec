"""Cross-validation of one set of columns at every cutoff."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.arrays import Indices
from tiewise.prediction.cells import Cells, Split, class_counts
from tiewise.prediction.cutoffs import FOLDS, Cutoffs
from tiewise.prediction.learners import forest
from tiewise.prediction.learners.adaboost import AdaBoost
from tiewise.prediction.learners.base import Learner
from tiewise.prediction.learners.linear import Logistic, Quadratic
from tiewise.prediction.learners.scikit import ScikitLearner, classifier_of
from tiewise.prediction.metrics import confusions

type Learners = Mapping[str, Callable[[Split], Learner]]

LEARNERS: Learners = {
    "logistic": Logistic,
    "forest": forest.Forest,
    "qda": Quadratic,
    "adaboost": AdaBoost,
}

_UNBINNED_TIES = 2_000  # with so few, one tie on the other side of a threshold shows in the MCC
_MOST_BINS = 2**16 - 1


def learners_for(classifiers: Iterable[Any]) -> Learners:
    """The learners by name. A scikit-learn classifier goes by its class, numbered if need be."""
    learners = {}
    for given in classifiers:
        if isinstance(given, str) and given in LEARNERS:
            learners[given] = LEARNERS[given]
            continue
        classifier = classifier_of(given)
        kind = type(classifier).__name__
        namesakes = sum(name.partition(" ")[0] == kind for name in learners)
        name = f"{kind} {namesakes + 1}" if namesakes else kind
        learners[name] = partial(ScikitLearner, classifier)
    return learners


def bins(model: str, features: int, ties: int) -> int:
    """Bins for each feature. A pair gets fewer, because its cells number their square."""
    if model == "forest":
        return 32 if features == 2 else forest.BINS
    if ties <= _UNBINNED_TIES or model not in LEARNERS:
        return min(ties, _MOST_BINS)
    return 96 if features == 2 else 512


@dataclass(frozen=True)
class Fold:
    """The ties on each side of one fold, in order of band."""

    number: int
    train: Ints
    test: Ints
    band_ends: Ints  # where in `train` each cutoff falls

    @classmethod
    def all(cls, cutoffs: Cutoffs, fold_of_tie: Ints) -> list[Fold]:
        order = np.argsort(cutoffs.bands, kind="stable")
        folds = []
        for number in range(FOLDS):
            held_out = fold_of_tie[order] == number
            train = order[~held_out]
            ends = np.searchsorted(cutoffs.bands[train], np.arange(len(cutoffs)), side="right")
            folds.append(cls(number, train, order[held_out], ends))
        return folds


@dataclass(frozen=True)
class HeldOut:
    """What one model predicted for the ties it had not seen."""

    confusion: Ints  # (cutoff, truth, prediction)
    importance: Floats | None  # (cutoff, feature)
    verdicts: Indices  # for each tie, bit k says high at cutoff k

    @classmethod
    def pooled(cls, parts: Sequence[HeldOut], folds: Sequence[Fold]) -> HeldOut:
        verdicts = np.empty(sum(len(fold.test) for fold in folds), np.uint32)
        for part, fold in zip(parts, folds, strict=True):
            verdicts[fold.test] = part.verdicts
        shares = [part.importance for part in parts if part.importance is not None]
        confusion = np.sum([part.confusion for part in parts], axis=0)
        return cls(confusion, np.mean(shares, axis=0) if shares else None, verdicts)


def validate_fold(
    learners: Learners, cells: Cells, cutoffs: Cutoffs, fold: Fold, seed: int
) -> dict[str, HeldOut]:
    """Fit each model at each cutoff, and test it on one fold."""
    split, train_cell, test_cell = cells.split(fold.train, fold.test)
    test_bands = cutoffs.bands[fold.test]
    results = {}
    for model, prepare in learners.items():
        learner = prepare(split)
        verdicts, shares = np.zeros(split.test.shape[1], np.uint32), []
        for place, counts in enumerate(class_counts(train_cell, fold.band_ends)):
            fit = learner.fit(counts, derive_seed(seed, fold.number, cutoffs.percentiles[place]))
            verdicts |= fit.high.astype(np.uint32) << np.uint32(place)
            if fit.importance is not None:
                shares.append(fit.importance)
        verdicts = verdicts[test_cell]
        confusion = confusions(verdicts, test_bands, len(cutoffs))
        results[model] = HeldOut(confusion, np.array(shares) if shares else None, verdicts)
    return results


def derive_seed(*parts: object) -> int:
    """A seed for one fit that does not depend on what else is in the grid."""
    return zlib.crc32(repr(parts).encode())
