"""P[k]: a uniform simple graph with given degrees, by double edge swaps.

A swap turns the edges a-b and c-d into a-d and c-b, unless that makes a loop or a double edge.
Each swap is as likely as its reverse and a rejected attempt counts, so the uniform distribution
is the stationary one.

Swaps across a large graph wait on memory. So people are given random colours, and swaps are made
among the edges that join the same two colours. The new edges join those colours too, so such a
lot holds every edge that they could double, and it fits the processor's cache. Colours do not
depend on the edges, which keeps each swap as likely as its reverse; they are drawn again after
every two attempts an edge.
"""

import math
from typing import Any

import numpy as np

from tiewise.kernels.arrays import Array, Hashes, Ints, mix_pair
from tiewise.kernels.jit import kernel
from tiewise.npc.random import random_bits

ATTEMPTS_PER_EDGE = 10

_MATRIX_UP_TO_PEOPLE = 1024
_EDGES_PER_LOT = 1024
_ATTEMPTS_PER_COLOURING = 2
_SLOTS_PER_EDGE = 32
_BATCH = 256

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_ONE = np.uint64(1)
_FREE = np.uint64(0)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Rewiring:
    """Draws graphs with the degrees of `edges`: pairs of people numbered from 0, none isolated."""

    def __init__(self, edges: Array, attempts_per_edge: int = ATTEMPTS_PER_EDGE) -> None:
        self._edges = np.ascontiguousarray(edges, np.int32)
        self._attempts_per_edge = attempts_per_edge
        degrees = np.bincount(self._edges.ravel())
        self._people = people = len(degrees)
        self._is_dense = 4 * len(edges) > people * (people - 1)
        self._colours = _count_colours(len(edges), int(degrees.max(initial=1)))

    def draw(self, stream: int, out: Array) -> None:
        """Fill `out`, an int32 array of the edges' shape."""
        out[:] = self._edges
        attempts = self._attempts_per_edge
        if self._is_dense:
            _swap_gaps(out, self._people, attempts * len(out), stream)
        elif self._people <= _MATRIX_UP_TO_PEOPLE:
            _swap_in_matrix(out, self._people, attempts * len(out), stream)
        else:
            swap_in_lots(out, self._colours, attempts, stream)


def _count_colours(edges: int, largest_degree: int) -> int:
    # A hub that filled its lots would only swap with itself, so it may take a tenth at most.
    return max(1, min(math.isqrt(2 * edges // _EDGES_PER_LOT), edges // (5 * largest_degree)))


@kernel
def _pick(bits: Any, edges: int) -> tuple[Any, Any]:
    """Two positions among `edges`. The lowest bit is left for the choice of direction."""
    size = np.uint64(edges)
    return ((bits >> _HALF) * size) >> _HALF, ((bits & _LOW_HALF) * size) >> _HALF


@kernel
def _joined(edges: Array, people: int) -> Array:
    """Who may not be joined again. The diagonal is set, which rules out loops."""
    joined = np.eye(people, dtype=np.uint8)
    for edge in range(len(edges)):
        joined[edges[edge, 0], edges[edge, 1]] = joined[edges[edge, 1], edges[edge, 0]] = 1
    return joined


@kernel
def _swap_in_matrix(edges: Array, people: int, attempts: int, stream: int) -> None:
    if len(edges) < 2:
        return
    joined = _joined(edges, people)
    ends = edges.view(np.uint32)
    for attempt in range(attempts):
        bits = random_bits(stream, attempt)
        i, j = _pick(bits, len(edges))
        side = bits & _ONE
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
def _missing_edges(edges: Array, people: int) -> Array:
    joined = _joined(edges, people)
    missing = np.empty((people * (people - 1) // 2 - len(edges) + 1, 2), np.int32)
    count = 0
    for a in range(people):
        for b in range(a):
            missing[count, 0], missing[count, 1] = b, a
            count += 1 - joined[a, b]
    return missing[:count]


@kernel
def _swap_gaps(edges: Array, people: int, attempts: int, stream: int) -> None:
    """Where most pairs are joined nearly all swaps fail, so the missing edges are swapped."""
    gaps = _missing_edges(edges, people)
    _swap_in_matrix(gaps, people, attempts, stream)
    edges[:] = _missing_edges(gaps, people)


def swap_in_lots(edges: Array, colours: int, attempts_per_edge: int, stream: int) -> None:
    """Swap in place. An edge is handled as one word, with a person in each half."""
    words = edges.view(np.uint64).ravel()
    if colours == 1:
        _swap_lots(words, np.array([0, len(words)]), 1, attempts_per_edge, stream)
        return
    source, target = words, np.empty_like(words)
    for made in range(0, attempts_per_edge, _ATTEMPTS_PER_COLOURING):
        starts = _deal(source, target, colours, np.uint64(mix_pair(stream, 2 * made)))
        attempts = min(_ATTEMPTS_PER_COLOURING, attempts_per_edge - made)
        _swap_lots(target, starts, colours, attempts, mix_pair(stream, 2 * made + 1) >> 1)
        source, target = target, source
    if source is not words:
        words[:] = source


@kernel
def _reversed(edge: Any) -> Any:
    return (edge << _HALF) | (edge >> _HALF)


@kernel
def _deal(edges: Hashes, dealt: Hashes, colours: int, stream: Any) -> Ints:
    """Sort the edges into lots, each with its lower colour in the high half."""
    palette = np.uint64(colours)
    lots = np.empty(len(edges), np.uint32)
    starts = np.zeros(colours * colours + 1, np.int64)
    for i in range(len(edges)):
        edge = edges[i]
        high = ((random_bits(stream, edge >> _HALF) >> _HALF) * palette) >> _HALF
        low = ((random_bits(stream, edge & _LOW_HALF) >> _HALF) * palette) >> _HALF
        edges[i] = edge if high <= low else _reversed(edge)
        lots[i] = min(high, low) * palette + max(high, low)
    for lot in lots:
        starts[lot + _ONE] += 1
    starts = np.cumsum(starts)
    cursor = starts.astype(np.uint64)
    for i in range(len(edges)):
        dealt[cursor[lots[i]]] = edges[i]
        cursor[lots[i]] += _ONE
    return starts


@kernel
def _swap_lots(edges: Hashes, starts: Ints, colours: int, attempts: int, stream: int) -> None:
    slots = np.empty(1 << _table_bits(np.diff(starts).max()), np.uint64)
    for lot in range(colours * colours):
        members = edges[starts[lot] : starts[lot + 1]]
        if len(members) > 1:
            one_colour = lot // colours == lot % colours
            _swap_lot(members, slots, one_colour, attempts * len(members), mix_pair(stream, lot))


@kernel
def _table_bits(edges: int) -> int:
    """A nearly empty table makes branches foreseeable, but a large one has to be frugal."""
    wanted = max(min(_SLOTS_PER_EDGE * edges, 1 << 17), 3 * edges, 2)
    return math.ceil(math.log2(wanted))


@kernel
def _swap_lot(edges: Hashes, slots: Hashes, one_colour: bool, attempts: int, stream: Any) -> None:
    bits = _table_bits(len(edges))
    shift, mask = np.uint64(64 - bits), np.uint64((1 << bits) - 1)
    slots[: 1 << bits] = _FREE
    for edge in edges:
        slots[_find(slots, _key(edge), shift, mask)] = _key(edge)
    # Between two colours only one of the two possible swaps keeps the edges in the lot.
    may_reverse = np.uint64(one_colour)
    batch = np.empty(_BATCH, np.uint64)
    for made in range(0, attempts, _BATCH):
        size = min(_BATCH, attempts - made)
        for step in range(size):
            batch[step] = random_bits(stream, made + step)
        for step in range(size):
            i, j = _pick(batch[step], len(edges))
            ab = edges[i]
            cd = _reversed(edges[j]) if batch[step] & may_reverse else edges[j]
            exchange = (ab ^ cd) & _LOW_HALF
            ad, cb = ab ^ exchange, cd ^ exchange
            if ad == _reversed(ad) or cb == _reversed(cb):
                continue
            # Most often no other key is near any of the four, and one test settles the swap.
            old_ab, old_cd = _key(ab) >> shift, _key(cd) >> shift
            new_ad, new_cb = _key(ad) >> shift, _key(cb) >> shift
            beside_old = slots[(old_ab + _ONE) & mask] | slots[(old_cd + _ONE) & mask]
            if beside_old | slots[new_ad] | slots[new_cb] == _FREE and new_ad != new_cb:
                slots[old_ab] = slots[old_cd] = _FREE
                slots[new_ad], slots[new_cb] = _key(ad), _key(cb)
                edges[i], edges[j] = ad, cb
                continue
            slot = _find(slots, _key(ad), shift, mask)
            if slots[slot] != _FREE or slots[_find(slots, _key(cb), shift, mask)] != _FREE:
                continue
            slots[slot] = _key(ad)
            slots[_find(slots, _key(cb), shift, mask)] = _key(cb)
            _remove(slots, _key(ab), shift, mask)
            _remove(slots, _key(cd), shift, mask)
            edges[i], edges[j] = ad, cb


@kernel
def _key(edge: Any) -> Any:
    """The same for both directions, with well-mixed high bits, and 0 for no edge but 0-0."""
    return min(edge, _reversed(edge)) * _GOLDEN


@kernel
def _find(slots: Hashes, key: Any, shift: Any, mask: Any) -> Any:
    """Linear probing: the slot that holds the key, or the free one where it belongs."""
    slot = key >> shift
    while slots[slot] != _FREE and slots[slot] != key:
        slot = (slot + _ONE) & mask
    return slot


@kernel
def _remove(slots: Hashes, key: Any, shift: Any, mask: Any) -> None:
    """Later keys of the run move back into the hole, so that no tombstones pile up."""
    hole = _find(slots, key, shift, mask)
    slot = (hole + _ONE) & mask
    while slots[slot] != _FREE:
        if (slot - (slots[slot] >> shift)) & mask >= (slot - hole) & mask:
            slots[hole] = slots[slot]
            hole = slot
        slot = (slot + _ONE) & mask
    slots[hole] = _FREE
