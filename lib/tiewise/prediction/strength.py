"""Learn a strength from a sample, and judge it beside `contacts` and the paper's models."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.arrays import Indices
from tiewise.prediction.boosting import learn
from tiewise.prediction.cells import class_counts
from tiewise.prediction.cutoffs import FOLDS, Cutoffs
from tiewise.prediction.grid import Grid, threads
from tiewise.prediction.metrics import mcc
from tiewise.prediction.model import StrengthModel
from tiewise.prediction.ranking import draw_people, mean_mcc, noise_of
from tiewise.prediction.ranks import Ranked, spearman
from tiewise.prediction.sample import Sample
from tiewise.prediction.settings import Classifier, LearningSettings
from tiewise.prediction.summary import describe_strength
from tiewise.prediction.validation import Fold, confusions
from tiewise.progress import Progress
from tiewise.results.manifest import Summary
from tiewise.tie_table.provenance import Provenance

_THRESHOLDS = 256


def learn_strength(
    sample: Sample, provenance: Provenance | None, settings: LearningSettings, progress: Progress
) -> tuple[StrengthModel, Summary]:
    cutoffs = sample.cutoffs(sample.target, settings.cutoff_step)
    with threads() as pool:
        with progress.stage("Learning strength"):
            model, estimates = learn(sample, provenance, settings.seed, pool)
        with progress.stage("Fitting the paper's models for comparison"):
            everything = tuple(model.features)
            grid = Grid(sample, get_args(Classifier), settings.seed, pool)
            full = grid.run([everything], cutoffs)[everything]

    strength = np.empty(len(sample))
    for number, (fold, estimate) in enumerate(zip(model.folds, estimates, strict=True)):
        own = sample.folds == number
        strength[own] = np.interp(estimate[own], fold.estimates, fold.percentiles)
    contacts, target = sample.predictors["contacts"], sample.targets[sample.target]
    verdicts = {
        "strength": thresholded(estimates, cutoffs, sample.folds),
        "contacts": thresholded([contacts] * FOLDS, cutoffs, sample.folds),
    }
    present = draw_people(sample.people, settings.seed)
    return model, describe_strength(
        sample,
        cutoffs,
        spearman={"strength": spearman(strength, target), "contacts": spearman(contacts, target)},
        mcc={
            name: float(mcc(confusions(verdict, cutoffs.bands, len(cutoffs))).mean())
            for name, verdict in verdicts.items()
        },
        full_mcc={name: float(scores.mean()) for name, scores in full.mcc.items()},
        noise=noise_of(*(mean_mcc(verdict, cutoffs, present) for verdict in verdicts.values())),
    )


def thresholded(scores: Sequence[Floats], cutoffs: Cutoffs, fold_of_tie: Ints) -> Indices:
    """Each fold's verdicts, from the threshold on its scores that is best on the other folds."""
    verdicts = np.zeros(len(fold_of_tie), np.uint32)
    for fold, score in zip(Fold.all(cutoffs, fold_of_tie), scores, strict=True):
        codes = Ranked.of(score).binned(_THRESHOLDS).codes.astype(np.int64)
        for place, counts in enumerate(class_counts(codes[fold.train], fold.band_ends)):
            below = counts.cumsum(axis=1).T
            threshold = mcc(np.stack([below, below[-1] - below], axis=-1)).argmax()
            verdicts[fold.test] |= (codes[fold.test] > threshold).astype(np.uint32) << place
    return verdicts
