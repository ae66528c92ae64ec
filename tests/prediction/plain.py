"""The grid's cells the plain way: scikit-learn on one row for each tie, with no bins."""

import numpy as np
from scipy.stats import rankdata
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import matthews_corrcoef
from sklearn.utils.class_weight import compute_sample_weight

from tiewise.prediction.learners import adaboost, forest, linear

DEEP_FOREST = "deep forest"
"""scikit-learn's own defaults: a tree draws all the ties and grows until its leaves are pure."""


def rank_matrix(sample, design, model):
    ranks = np.column_stack(
        [rankdata(np.nan_to_num(sample.predictors[name], nan=-np.inf)) for name in design]
    )
    # Trees ignore scale, and scikit-learn's work in float32, where unscaled ranks are exact.
    return (ranks - 0.5) / len(ranks) if model in ("logistic", "qda") else ranks


def estimator(model, ties, features):
    trees = {"n_estimators": forest.trees(features), "class_weight": "balanced", "random_state": 0}
    return {
        "logistic": LogisticRegression(class_weight="balanced", max_iter=1000),
        "qda": QuadraticDiscriminantAnalysis(priors=[0.5, 0.5], reg_param=linear.QDA_SHRINKAGE),
        "adaboost": AdaBoostClassifier(n_estimators=adaboost.STUMPS, random_state=0),
        "forest": RandomForestClassifier(
            max_samples=forest.draws(ties),
            min_weight_fraction_leaf=forest.leaf_draws(ties) / forest.draws(ties),
            **trees,
        ),
        DEEP_FOREST: RandomForestClassifier(**trees),
    }[model]


def fit(model, matrix, high, **changes):
    weights = compute_sample_weight("balanced", high)
    extra = {"sample_weight": weights} if model == "adaboost" else {}
    return estimator(model, *matrix.shape).set_params(**changes).fit(matrix, high, **extra)


def held_out_mcc(sample, design, model, target, cutoff):
    matrix, high = rank_matrix(sample, design, model), sample.targets[target] > cutoff
    verdicts = np.empty_like(high)
    for fold in np.unique(sample.folds):
        test = sample.folds == fold
        verdicts[test] = fit(model, matrix[~test], high[~test]).predict(matrix[test])
    return matthews_corrcoef(high, verdicts)
