"""Learn log odds of activity: a ridge logistic regression, and boosted trees on what it leaves.

The regression is steady on a few hundred ties, and extends to silences longer than any it saw.
The trees add what only a large log can show.
"""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import expit
from threadpoolctl import threadpool_limits
lazy import lightgbm

from tiewise.kernels.arrays import Array, Bools, Floats
from tiewise.prediction.model_file import Stored
from tiewise.prediction.trees import Ensemble, Tree
lazy from tiewise.prediction.boosting import plain_tree

_RIDGE = 20
"""The penalty on each standardised feature's squared weight, in units of log likelihood."""
_NEWTON_STEPS = 50


class Ranker(Stored):
    """Its score is the regression's log odds plus the sum of the trees' leaves."""

    intercept: float
    weights: list[float]
    trees: list[Annotated[Tree, Field(min_length=1)]]
    """They see the features and then, as one more, the regression's log odds."""

    def scores(self, matrix: Array) -> Floats:
        linear = _linear(matrix, self.intercept, self.weights)
        if not self.trees:
            return linear
        return linear + Ensemble.of(self.trees).estimate(_with_column(matrix, linear))


def learn_regression(matrix: Array, active: Bools) -> Ranker:
    centre, spread = matrix.mean(axis=0, dtype=float), matrix.std(axis=0, dtype=float)
    spread[spread < 1e-6] = np.inf  # a constant feature gets no weight
    design = np.column_stack([np.ones(len(matrix)), (matrix - centre) / spread])
    # The intercept's slight penalty keeps it finite when every tie has the same outcome.
    penalty = np.array([0.01, *[_RIDGE] * len(centre)])
    fitted = np.zeros(len(penalty))
    with threadpool_limits(1):  # so that sums are in the same order on any machine
        for _ in range(_NEWTON_STEPS):
            chance = expit(design @ fitted)
            hessian = design.T * (chance * (1 - chance)) @ design + np.diag(penalty)
            step = np.linalg.solve(hessian, design.T @ (active - chance) - penalty * fitted)
            fitted += step / max(1, np.abs(step).max())
            if np.abs(step).max() < 1e-6:
                break
    weights = fitted[1:] / spread
    return Ranker(intercept=fitted[0] - weights @ centre, weights=weights.tolist(), trees=[])


def learn_ranker(matrix: Array, active: Bools, seed: int) -> Ranker:
    regression = learn_regression(matrix, active)
    # Trees grow with the data, and there are none under about a thousand ties.
    root = np.sqrt(len(active))
    rounds = int(np.clip(root / 3 - 10, 0, 60))
    if not rounds or active.all() or not active.any():
        return regression
    settings = {
        "objective": "binary",
        "num_leaves": int(np.clip(root / 12, 3, 15)),
        "max_depth": 5,
        "learning_rate": 0.1,
        "min_data_in_leaf": 100,
        "feature_fraction": 0.6,
        "lambda_l2": 50,
        "max_bin": 63,
        "use_missing": False,
        "seed": seed % 2**31,
        "num_threads": 1,
        "deterministic": True,
        "force_row_wise": True,
        "verbosity": -1,
    }
    linear = regression.scores(matrix)
    data = lightgbm.Dataset(_with_column(matrix, linear), active, init_score=linear)
    dumped = lightgbm.train(settings, data, rounds).dump_model()["tree_info"]
    trees = [plain_tree(tree["tree_structure"]) for tree in dumped]
    return regression.model_copy(update={"trees": trees})


def _linear(matrix: Array, intercept: float, weights: list[float]) -> Floats:
    """Column by column, so that a tie's sum does not depend on the rows beside it."""
    total = np.full(len(matrix), intercept)
    for column, weight in zip(matrix.T, np.array(weights), strict=True):
        total += weight * column
    return total


def _with_column(matrix: Array, column: Floats) -> Array:
    wider = np.empty((len(matrix), matrix.shape[1] + 1), np.float32)
    wider[:, :-1], wider[:, -1] = matrix, column
    return wider
