"""Boosted regression trees as plain numbers, so that scoring needs neither LightGBM nor pickle."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tiewise.kernels.arrays import Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.prediction.arrays import Indices

Node = float | tuple[int, float, int]
"""A leaf's value, or (feature, threshold, left child). The right child follows the left."""
Tree = list[Node]

NULL = -1e30
"""What a null enters the trees as: below every value."""

_BLOCK = 64  # ties that descend a tree in step, so that the processor overlaps their look-ups


def feature_matrix(columns: Iterable[Floats]) -> Floats:
    """A row for each tie."""
    matrix = np.column_stack(list(columns))
    return np.fmax(matrix, NULL, out=matrix)


def check_trees(trees: Sequence[Tree], features: int) -> None:
    """Refuse trees from a file that would lead the kernel, which checks no bounds, astray."""
    for tree in trees:
        for place, node in enumerate(tree):
            if isinstance(node, tuple) and not (
                0 <= node[0] < features and place < node[2] < len(tree) - 1
            ):
                raise ValueError("a node points outside its tree")


@dataclass(frozen=True, eq=False)
class Ensemble:
    """All the trees' nodes in one set of arrays. A leaf is its own left child."""

    roots: Indices
    depths: Ints
    feature: Indices
    threshold: Floats
    left: Indices
    value: Floats

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> Ensemble:
        roots, depths = [], []
        nodes: list[tuple[int, float, int, float]] = []
        for tree in trees:
            root, depth = len(nodes), [0] * len(tree)
            for place, node in enumerate(tree):
                if isinstance(node, tuple):
                    feature, threshold, left = node
                    nodes.append((feature, threshold, root + left, 0.0))
                    depth[left] = depth[left + 1] = depth[place] + 1
                else:
                    nodes.append((0, np.inf, root + place, node))
            roots.append(root)
            depths.append(max(depth))
        features, thresholds, lefts, values = np.array(nodes).T.copy()
        return cls(
            np.array(roots, np.uint32),
            np.array(depths, np.int64),
            features.astype(np.uint32),
            thresholds,
            lefts.astype(np.uint32),
            values,
        )

    def estimate(self, matrix: Floats) -> Floats:
        """The sum of each tie's leaves."""
        return _estimate(matrix, *vars(self).values())


@kernel
def _estimate(
    matrix: Floats,
    roots: Indices,
    depths: Ints,
    feature: Indices,
    threshold: Floats,
    left: Indices,
    value: Floats,
) -> Floats:
    total = np.zeros(len(matrix))
    at = np.empty(_BLOCK, np.uint32)
    for first in range(0, len(matrix), _BLOCK):
        block, sums = matrix[first : first + _BLOCK], total[first : first + _BLOCK]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            for _ in range(depths[tree]):
                for tie in range(len(block)):
                    node = at[tie]
                    at[tie] = left[node] + (block[tie, feature[node]] > threshold[node])
            for tie in range(len(block)):
                sums[tie] += value[at[tie]]
    return total
