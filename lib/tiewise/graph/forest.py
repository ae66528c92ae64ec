"""Thin a set of ties to a forest that has the same components at every step of removal."""

import numpy as np

from tiewise.kernels.arrays import Ints
from tiewise.kernels.jit import kernel


def spanning_forest(a: Ints, b: Ints, last_steps: Ints) -> tuple[Ints, Ints, Ints]:
    """Tie i is present up to step `last_steps[i]`, and so is each link that is returned.

    A link joins the roots of two components, not the tie's own ends. That keeps the trees
    shallow, so that a distributed search for components ends in few rounds.
    """
    people, ends = np.unique(np.concatenate([a, b]), return_inverse=True)
    longest_lived_first = np.argsort(-last_steps.astype(np.int16), kind="stable")
    children, roots, ties = _unite(ends[: len(a)], ends[len(a) :], longest_lived_first, len(people))
    return people[children], people[roots], last_steps[ties]


@kernel
def _unite(a: Ints, b: Ints, order: Ints, people: int) -> tuple[Ints, Ints, Ints]:
    parent = np.arange(people)
    size = np.ones(people, np.int64)
    joined_by = np.full(people, -1)
    for tie in order:
        small, large = a[tie], b[tie]
        while parent[small] != small:
            small = parent[small]
        while parent[large] != large:
            large = parent[large]
        if small != large:
            if size[small] > size[large]:
                small, large = large, small
            parent[small] = large
            size[large] += size[small]
            joined_by[small] = tie
    children = np.flatnonzero(joined_by >= 0)
    return children, parent[children], joined_by[children]
