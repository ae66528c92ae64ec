"""Learn the strength model from samples of ties, and judge it beside `contacts`."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.arrays import Indices
from tiewise.prediction.baseline import TESTED_TIES, Baseline
from tiewise.prediction.blend import Blend, learn_timing
from tiewise.prediction.cells import class_counts
from tiewise.prediction.columns import LABEL
from tiewise.prediction.cross_validation import Fold
from tiewise.prediction.cutoffs import FOLDS, Cutoffs
from tiewise.prediction.estimator import Estimator, ranks_of
from tiewise.prediction.grid import threads
from tiewise.prediction.metrics import mcc, mean_mcc
from tiewise.prediction.model import BLEND, StrengthModel
from tiewise.prediction.ranks import Ranked, spearman
from tiewise.prediction.sample import NothingToLearn, TrainingSample
from tiewise.prediction.settings import LearningSettings
from tiewise.prediction.strength_summary import describe_strength
from tiewise.prediction.summary import TOO_NOISY, omissions, sample_facts
from tiewise.prediction.uncertainty import standard_error
from tiewise.results.manifest import Summary
from tiewise.tie_table.provenance import Provenance

_THRESHOLDS = 256


def learn_strength(
    sample: TrainingSample,
    provenance: Provenance | None,
    settings: LearningSettings,
    labelled: TrainingSample | None = None,
) -> tuple[StrengthModel, Summary]:
    """Where overlap cannot be learned, the strength rests on intensity and attention alone."""
    own = [name for name, origin in sample.origins.items() if origin == "own"]
    seed, overlap, timing, labels = settings.seed, None, None, None
    facts: dict[str, Any] = {}
    try:
        cutoffs = [sample.cutoffs(sample.target, settings.cutoff_step)]
        columns = {name: sample.predictors[name] for name in sample.usable()}
    except NothingToLearn as reason:
        cutoffs, facts["no_overlap"] = [], str(reason)
    with threads(FOLDS) as pool:  # or the last fold would leave one of two cores idle
        if cutoffs:
            target = ranks_of(sample.targets[sample.target])
            overlap, held_out = Estimator.learn(
                sample.target, columns, sample.folds, target, seed, pool
            )
            timing = learn_timing(sample, seed, pool)
            facts |= _judge_overlap(held_out, sample, cutoffs[0], seed, pool)
        blend = Blend.learn(sample.head(TESTED_TIES), timing, own)
        if labelled is not None:
            labels, facts["labels"] = _learn_labels(labelled, blend, settings, pool)
    model = StrengthModel(
        format="tiewise strength model",
        version=2,
        sampled_ties=len(sample),
        seed=seed,
        provenance=provenance,
        own_features=own,
        overlap=overlap,
        blend=blend,
        labels=labels,
    )
    facts |= sample_facts(sample, cutoffs) | {
        "blend": {"timing": timing is not None, "intensity": list(blend.volumes)}
    }
    return model, Summary([*describe_strength(facts), *omissions(sample, cutoffs)], facts)


def _judge_overlap(
    predicted: Floats, sample: TrainingSample, cutoffs: Cutoffs, seed: int, pool: Executor
) -> dict[str, Any]:
    sample, cutoffs = sample.head(TESTED_TIES), cutoffs.head(TESTED_TIES)
    scores = {"predicted_overlap": predicted[:TESTED_TIES], "contacts": sample.columns["contacts"]}
    found = {n: mean_mcc(thresholded(s, cutoffs, sample.folds), cutoffs) for n, s in scores.items()}
    gain = found["predicted_overlap"].less(found["contacts"])
    noise = 2 * standard_error(gain.influence, sample.people)
    baseline = Baseline(sample, cutoffs, seed, pool)
    addition = baseline.adding([scores["predicted_overlap"]])
    return {
        "tested_ties": len(sample),
        "spearman": {n: spearman(s, sample.targets[sample.target]) for n, s in scores.items()},
        "mcc": {name: estimate.value for name, estimate in found.items()},
        "noise": noise,
        "too_few_ties": noise > TOO_NOISY,
        "baseline_mcc": baseline.mcc,
        "added": addition.gain,
        "added_noise": addition.noise,
        "adds_beyond_chance": addition.is_beyond_chance,
    }


def _learn_labels(
    sample: TrainingSample, blend: Blend, settings: LearningSettings, pool: Executor
) -> tuple[Estimator, dict[str, Any]]:
    """Labels are usually few, so the trees are given the blend and the overlap to start from."""
    sample.cutoffs(LABEL, settings.cutoff_step)  # refuses labels that are too few or all alike
    blended, answers = blend(sample.columns, sample.folds), sample.targets[LABEL]
    starts = {BLEND: blended} | {n: sample.context[n] for n in {"overlap"} & sample.context.keys()}
    sample = replace(sample, predictors=sample.predictors | starts)
    columns = {name: sample.predictors[name] for name in sample.usable()}
    estimator, held_out = Estimator.learn(
        LABEL, columns, sample.folds, ranks_of(answers), settings.seed, pool
    )
    scores = {"strength": held_out, "blend": blended, "contacts": sample.predictors["contacts"]}
    agreement = {name: spearman(score, answers) for name, score in scores.items()}
    return estimator, {"ties": len(sample), "spearman": agreement}


def thresholded(score: Floats, cutoffs: Cutoffs, fold_of_tie: Ints) -> Indices:
    """Each fold's verdicts, from the threshold on the score that is best on the other folds."""
    verdicts = np.zeros(len(fold_of_tie), np.uint32)
    codes = Ranked.of(score).binned(_THRESHOLDS).codes.astype(np.int64)
    for fold in Fold.all(cutoffs, fold_of_tie):
        for place, counts in enumerate(class_counts(codes[fold.train], fold.band_ends)):
            below = counts.cumsum(axis=1).T
            threshold = mcc(np.stack([below, below[-1] - below], axis=-1)).argmax()
            verdicts[fold.test] |= (codes[fold.test] > threshold).astype(np.uint32) << place
    return verdicts
