"""Gradient-boosted regression trees, sized to the data and the same on any machine."""

from typing import Any

import numpy as np
lazy import lightgbm

from tiewise.kernels.arrays import Floats
from tiewise.prediction.trees import Tree

_FEWEST_LONG_STEPS = 60
_TIE_ROUNDS = 10_000_000


def fit_trees(matrix: Floats, ranks: Floats, seed: int, is_rough: bool = False) -> list[Tree]:
    stored = fit_booster(matrix, ranks, seed, is_rough).dump_model()["tree_info"]
    return [plain_tree(tree["tree_structure"]) for tree in stored]


def fit_booster(matrix: Floats, ranks: Floats, seed: int, is_rough: bool = False) -> Any:
    """Many ties, or a rough fit, get fewer and longer steps on coarser bins, which saves time."""
    # The model grows with the data: on a few hundred ties a large one learns only noise.
    root = np.sqrt(len(ranks))
    usual_rounds = int(np.clip(1.5 * root, 20, 200))
    affordable = max(0 if is_rough else _TIE_ROUNDS // len(ranks), _FEWEST_LONG_STEPS)
    rounds = min(usual_rounds, affordable)
    settings = {
        "objective": "l2",
        "num_leaves": int(np.clip(root / 8, 4, 63)),
        "learning_rate": min(float(np.clip(root / 4000, 0.05, 0.1)) * (usual_rounds / rounds), 0.2),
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
    if rounds < usual_rounds:
        depth = 5 if is_rough else 7
        settings |= {"max_depth": depth, "max_bin": 63, "bin_construct_sample_cnt": 20_000}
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
