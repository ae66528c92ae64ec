"""Learn the strength model: gradient-boosted trees for the target's rank, one set for each fold."""

from concurrent.futures import Executor
from typing import Any

import numpy as np

from tiewise.kernels.arrays import Floats
from tiewise.prediction.cutoffs import FOLDS
from tiewise.prediction.model import FoldModel, StrengthModel
from tiewise.prediction.ranks import Ranked
from tiewise.prediction.sample import Sample
from tiewise.prediction.trees import Ensemble, Tree, feature_matrix
from tiewise.tie_table.provenance import Provenance

_SCALE_POINTS = 2_001


def learn(
    sample: Sample, provenance: Provenance | None, seed: int, pool: Executor
) -> tuple[StrengthModel, list[Floats]]:
    """The model, and each fold model's estimate for every sampled tie."""
    features = sample.usable()
    matrix = feature_matrix(sample.predictors[name] for name in features)

    def learn_fold(number: int) -> tuple[FoldModel, Floats]:
        train = sample.folds != number
        ranks = Ranked.of(sample.targets[sample.target][train]).ranks
        booster = fit_booster(matrix[train], ranks, seed)
        trees = [plain_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]
        estimates = Ensemble.of(trees).estimate(matrix)
        return _with_scale(trees, estimates[~train]), estimates

    folds, estimates = zip(*pool.map(learn_fold, range(FOLDS)), strict=True)
    model = StrengthModel(
        format="tiewise strength model",
        version=1,
        target=sample.target,
        sampled_ties=len(sample),
        seed=seed,
        provenance=provenance,
        features=features,
        folds=list(folds),
    )
    return model, list(estimates)


def fit_booster(matrix: Floats, ranks: Floats, seed: int) -> Any:
    import lightgbm  # takes seconds to load, and only training needs it

    # The model grows with the data: on a few hundred ties a large one learns only noise.
    root = np.sqrt(len(ranks))
    settings = {
        "objective": "l2",
        "num_leaves": int(np.clip(root / 8, 4, 63)),
        "learning_rate": float(np.clip(root / 4000, 0.05, 0.1)),
        "max_depth": 8,
        "min_data_in_leaf": int(np.clip(len(ranks) // 10, 5, 30)),
        "feature_fraction": 0.6,
        "lambda_l2": 10,
        "use_missing": False,
        "seed": seed % 2**31,
        # One thread a fold gives the same trees on any machine.
        "num_threads": 1,
        "deterministic": True,
        "force_row_wise": True,
        "verbosity": -1,
    }
    rounds = int(np.clip(1.5 * root, 20, 200))
    return lightgbm.train(settings, lightgbm.Dataset(matrix, ranks), rounds)


def plain_tree(root: dict[str, Any]) -> Tree:
    """One of LightGBM's trees, level by level."""
    tree: Tree = []
    queue = [root]
    for node in queue:
        if "leaf_value" in node:
            tree.append(float(node["leaf_value"]))
        else:
            tree.append((node["split_feature"], float(node["threshold"]), len(queue)))
            queue += [node["left_child"], node["right_child"]]
    return tree


def _with_scale(trees: list[Tree], held_out: Floats) -> FoldModel:
    points = np.quantile(held_out, np.linspace(0, 1, _SCALE_POINTS), method="nearest")
    estimates, first = np.unique(held_out, return_index=True)
    kept = np.isin(estimates, points)
    percentiles = Ranked.of(held_out).ranks[first[kept]]
    return FoldModel(
        trees=trees, estimates=estimates[kept].tolist(), percentiles=percentiles.tolist()
    )
