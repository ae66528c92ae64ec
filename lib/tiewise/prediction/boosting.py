"""Gradient-boosted regression trees, sized to the data and the same on any machine."""

from typing import Any

import numpy as np
lazy import lightgbm

from tiewise.kernels.arrays import Floats
from tiewise.prediction.trees import Tree


def fit_trees(matrix: Floats, ranks: Floats, seed: int) -> list[Tree]:
    stored = fit_booster(matrix, ranks, seed).dump_model()["tree_info"]
    return [plain_tree(tree["tree_structure"]) for tree in stored]


def fit_booster(matrix: Floats, ranks: Floats, seed: int) -> Any:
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
