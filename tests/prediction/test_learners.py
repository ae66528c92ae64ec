"""Each learner against scikit-learn's."""

import numpy as np
import pytest

from tests.prediction import plain
from tests.prediction.samples import planted
from tiewise.prediction.cells import Cells
from tiewise.prediction.cross_validation import LEARNERS, bins
from tiewise.prediction.grid import Grid, threads
from tiewise.prediction.ranks import Ranked

DESIGNS = [("contacts",), ("peak",), ("contacts", "peak"), ("contacts", "noise", "peak", "signal")]


def fit_both(model, sample, design, high, **changes):
    """Our fit, our verdicts, scikit-learn's fit and its verdicts, on the first fold."""
    size = bins(model, len(design), len(sample))
    cells = Cells.of([Ranked.of(sample.predictors[name]).binned(size) for name in design])
    train, test = np.flatnonzero(sample.folds > 0), np.flatnonzero(sample.folds == 0)
    split, train_cell, test_cell = cells.split(train, test)
    counts = np.zeros((2, split.train.shape[1]), np.int64)
    np.add.at(counts, (high[train].astype(int), train_cell), 1)
    ours = LEARNERS[model](split).fit(counts, 1)
    matrix = plain.rank_matrix(sample, design, model)
    theirs = plain.fit(model, matrix[train], high[train], **changes)
    return ours, ours.high[test_cell], theirs, theirs.predict(matrix[test])


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("cutoff", [0, 0.35])
@pytest.mark.parametrize("model", ["logistic", "qda", "adaboost"])
def test_unbinned_fits_give_the_same_verdict_on_every_tie(model, cutoff, design):
    sample = planted()
    high = sample.targets["overlap"] > cutoff
    changes = {"tol": 1e-10} if model == "logistic" else {}
    ours, verdicts, theirs, expected = fit_both(model, sample, design, high, **changes)
    assert (verdicts == expected).all()
    if model == "adaboost":
        assert ours.importance == pytest.approx(theirs.feature_importances_)


def test_the_forest_agrees_in_verdicts_and_importance():
    sample = planted(6000)
    high = sample.targets["overlap"] > 0.25
    ours, verdicts, theirs, expected = fit_both("forest", sample, DESIGNS[-1], high)
    assert (verdicts == expected).mean() > 0.96
    assert ours.importance == pytest.approx(theirs.feature_importances_, abs=0.03)


@pytest.mark.parametrize("model", LEARNERS)
def test_classes_that_one_threshold_parts(model):
    sample = planted()
    high = sample.predictors["contacts"] > 3
    _, verdicts, _, _ = fit_both(model, sample, ("contacts",), high)
    assert (verdicts == high[sample.folds == 0]).all()


@pytest.mark.parametrize("model", LEARNERS)
def test_a_column_that_is_constant_in_training_gives_one_verdict(model):
    sample = planted()
    sample.predictors["rare"] = np.zeros(len(sample))
    sample.predictors["rare"][np.flatnonzero(sample.folds == 0)[0]] = 1
    cutoffs = sample.cutoffs("overlap", 50)
    with threads() as pool:
        result = Grid(sample, {model: LEARNERS[model]}, 0, pool).run([("rare",)], cutoffs)[
            ("rare",)
        ]
    assert np.abs(result.mcc[model]).max() < 0.06


@pytest.mark.parametrize("model", LEARNERS)
def test_binned_cross_validation_matches_plain_scikit_learn(model):
    sample = planted(4000)
    cutoffs = sample.cutoffs("dynamic_overlap", 40)
    with threads() as pool:
        results = Grid(sample, {model: LEARNERS[model]}, 0, pool).run(DESIGNS[1:], cutoffs)
    differences = np.array(
        [
            result.mcc[model][place]
            - plain.held_out_mcc(sample, design, model, cutoffs.target, cutoffs.values[place])
            for design, result in results.items()
            for place in (0, 2)
        ]
    )
    assert np.abs(differences).max() < 0.05
    assert differences.mean() > -0.01
    assert model == "forest" or differences.mean() < 0.01
