"""The null model of `bridges`: weights are permuted among ties between people who are alike.

Quiet people have weak ties and few of them, so removing weak ties strands them in any network.
The permutation keeps that, and destroys only where in the network the weak ties lie.
"""

from collections.abc import Iterator

import numpy as np

from tiewise.kernels.arrays import Floats, Ints

_SMALLEST_STRATUM = 8
_MOST_SPLITS = 15


def strata(degrees: Floats, mean_weights: Floats) -> list[Ints]:
    """Sets of ties whose people are alike. Each argument has a column for each end of a tie.

    The ties are halved again and again at a median, so strata get finer as the ties grow many.
    """
    order = np.argsort(degrees, axis=1, kind="stable")
    low_degree, high_degree = np.take_along_axis(degrees, order, axis=1).T
    low_weight, high_weight = np.take_along_axis(mean_weights, order, axis=1).T
    # The person with fewer ties is the one who is stranded, so their weights count twice.
    traits = low_weight, low_degree, high_weight, low_weight, high_degree

    def split(ties: Ints, depth: int) -> Iterator[Ints]:
        half = len(ties) // 2
        if half < _SMALLEST_STRATUM or depth == _MOST_SPLITS:
            yield ties
            return
        ties = ties[np.argsort(traits[depth % len(traits)][ties], kind="stable")]
        yield from split(ties[:half], depth + 1)
        yield from split(ties[half:], depth + 1)

    return list(split(np.arange(len(degrees)), 0))


def permuted(values: Ints, within: list[Ints], random: np.random.Generator) -> Ints:
    shuffled = np.empty_like(values)
    for ties in within:
        shuffled[ties] = random.permutation(values[ties])
    return shuffled
