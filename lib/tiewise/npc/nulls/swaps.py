"""P[k]: a uniform simple graph with given degrees, by double edge swaps.

A swap turns the edges a-b and c-d into a-d and c-b, unless that makes a loop or a double edge.
Each swap is as likely as its reverse and a rejected attempt counts, so the uniform distribution
is the stationary one.
"""

import math

import numpy as np

from tiewise.kernels.arrays import Array, Bools, Ints
from tiewise.kernels.jit import kernel
from tiewise.npc.nulls.lots import pick_two, swap_in_lots
from tiewise.npc.random import random_bits

ATTEMPTS_PER_EDGE = 10

_MATRIX_UP_TO_PEOPLE = 1024
_EDGES_PER_LOT = 1024
_ONE = np.uint64(1)


class Rewiring:
    """Draws graphs with the degrees of `edges`, which are pairs of small whole numbers.

    The edges come in layers, and swaps stay inside a layer. A bipartite layer has its two sides
    in the two columns, and keeps them there.
    """

    def __init__(
        self, edges: Array, layers: Ints, bipartite: Bools, attempts: int = ATTEMPTS_PER_EDGE
    ) -> None:
        self._layers, self._attempts = layers, attempts
        self._edges = np.empty_like(edges)
        self._members, self._shapes = _number_layers(edges, layers, bipartite, self._edges)

    def draw(self, streams: Ints, out: Array) -> None:
        """Fill `out`, an int32 array of the edges' shape, with a random stream for each layer."""
        out[:] = self._edges
        _rewire(out, self._layers, self._members, self._shapes, self._attempts, streams)


@kernel
def _number_layers(edges: Array, layers: Ints, bipartite: Bools, out: Array) -> tuple[Array, Ints]:
    """Number each layer's people from 0, with a bipartite layer's first side first.

    Returns the people layer by layer, and for each layer how many there are, how many are on its
    first side (0 unless it is bipartite) and its number of colours.
    """
    members, shapes = np.empty(edges.size, np.int32), np.zeros((len(bipartite), 3), np.int64)
    place, degree = np.empty(edges.max() + 1, np.int32), np.zeros(edges.max() + 1, np.int32)
    count = 0
    for layer in range(len(bipartite)):
        first, size, largest = count, layers[layer + 1] - layers[layer], 1
        for side in range(2):
            shapes[layer, 1] = (count - first) * bipartite[layer]
            for edge in range(layers[layer], layers[layer + 1]):
                person = edges[edge, side]
                if degree[person] == 0:
                    place[person], members[count] = count - first, person
                    count += 1
                degree[person] += 1
                out[edge, side], largest = place[person], max(largest, degree[person])
        degree[members[first:count]] = 0
        # A hub that filled its lots would only swap with itself, so it may take a tenth at most.
        colours = int(math.sqrt((2 - bipartite[layer]) * size // _EDGES_PER_LOT))
        shapes[layer, 0], shapes[layer, 2] = (
            count - first,
            max(1, min(colours, size // (5 * largest))),
        )
    return members[:count].copy(), shapes


@kernel
def _rewire(
    edges: Array, layers: Ints, members: Array, shapes: Ints, attempts: int, streams: Ints
) -> None:
    first = 0
    for layer, stream in enumerate(streams):
        own = edges[layers[layer] : layers[layer + 1]]
        people, left, colours = shapes[layer]
        pairs = left * (people - left) if left else people * (people - 1) // 2
        # A dense layer with one very small side would still need a large matrix.
        if 2 * len(own) > pairs and (left == 0 or people <= 4 * _MATRIX_UP_TO_PEOPLE):
            # Where most pairs are joined nearly all swaps fail, so the missing edges are swapped.
            gaps = _missing_edges(own, people, left, pairs)
            _swap_in_matrix(gaps, people, left > 0, attempts * len(own), stream)
            own[:] = _missing_edges(gaps, people, left, pairs)
        elif people <= _MATRIX_UP_TO_PEOPLE:
            _swap_in_matrix(own, people, left > 0, attempts * len(own), stream)
        else:
            swap_in_lots(own, colours, left > 0, attempts, stream)
        for edge in range(len(own)):
            own[edge, 0], own[edge, 1] = (
                members[first + own[edge, 0]],
                members[first + own[edge, 1]],
            )
        first += people


@kernel
def _joined(edges: Array, people: int) -> Array:
    """Who may not be joined again. The diagonal is set, which rules out loops."""
    joined = np.eye(people, dtype=np.uint8)
    for edge in range(len(edges)):
        joined[edges[edge, 0], edges[edge, 1]] = joined[edges[edge, 1], edges[edge, 0]] = 1
    return joined


@kernel
def _swap_in_matrix(edges: Array, people: int, bipartite: bool, attempts: int, stream: int) -> None:
    if len(edges) < 2:
        return
    joined = _joined(edges, people)
    ends, may_reverse = edges.view(np.uint32), np.uint64(not bipartite)
    for attempt in range(attempts):
        bits = random_bits(stream, attempt)
        i, j = pick_two(bits, len(edges))
        side = bits & may_reverse
        a, b, c, d = ends[i, 0], ends[i, 1], ends[j, side], ends[j, side ^ _ONE]
        # Free of branches: in a dense graph the processor cannot foresee a rejection.
        has_ad, has_cb = joined[a, d], joined[c, b]
        rejected = has_ad | has_cb
        accepted = rejected ^ 1
        joined[a, b] = joined[b, a] = joined[c, d] = joined[d, c] = rejected
        joined[a, d] = joined[d, a] = has_ad | accepted
        joined[c, b] = joined[b, c] = has_cb | accepted
        exchange = (b ^ d) * accepted
        ends[i, 1] = b ^ exchange
        ends[j, side ^ _ONE] = d ^ exchange


@kernel
def _missing_edges(edges: Array, people: int, left: int, pairs: int) -> Array:
    joined = _joined(edges, people)
    missing = np.empty((pairs - len(edges) + 1, 2), np.int32)
    count = 0
    for a in range(left, people):
        for b in range(left if left else a):
            missing[count, 0], missing[count, 1] = b, a
            count += 1 - joined[a, b]
    return missing[:count]
