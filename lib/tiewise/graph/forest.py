"""Thin a set of ties to a forest that has the same components at every step of removal."""

from typing import NamedTuple

import numpy as np

from tiewise.kernels.arrays import Ints
from tiewise.kernels.jit import kernel


class Forest(NamedTuple):
    """Links between the roots of two components, in the order in which they were merged.

    Joining roots, and not the tie's own ends, keeps the trees shallow, so that a distributed
    search for components ends in few rounds.
    """

    child: Ints
    root: Ints
    last_step: Ints
    child_size: Ints
    root_size: Ints
    """The people in the two components before they were merged."""


def spanning_forest(ends: Ints, last_steps: Ints, people: int) -> Forest:
    """Tie i joins the people `ends[:, i]`, numbered from 0, up to step `last_steps[i]`."""
    longest_lived_first = np.argsort(-last_steps.astype(np.int16), kind="stable")
    child, root, tie, child_size, root_size = _unite(ends, longest_lived_first, people).T
    return Forest(child, root, last_steps[tie], child_size, root_size)


@kernel
def _unite(ends: Ints, order: Ints, people: int) -> Ints:
    parent = np.arange(people)
    size = np.ones(people, np.int64)
    merges, count = np.empty((people, 5), np.int64), 0
    for tie in order:
        small, large = ends[0, tie], ends[1, tie]
        while parent[small] != small:
            small = parent[small]
        while parent[large] != large:
            large = parent[large]
        if small != large:
            if size[small] > size[large]:
                small, large = large, small
            merges[count] = small, large, tie, size[small], size[large]
            count += 1
            parent[small] = large
            size[large] += size[small]
    return merges[:count]
