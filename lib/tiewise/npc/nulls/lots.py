"""Double edge swaps in a graph too large for an adjacency matrix.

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

_ATTEMPTS_PER_COLOURING = 2
_SLOTS_PER_EDGE = 32
_BATCH = 256

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_ONE = np.uint64(1)
_FREE = np.uint64(0)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def pick_two(bits: Any, edges: int) -> tuple[Any, Any]:
    """Two positions among `edges`. The lowest bit is left for the choice of direction."""
    size = np.uint64(edges)
    return ((bits >> _HALF) * size) >> _HALF, ((bits & _LOW_HALF) * size) >> _HALF


@kernel
def swap_in_lots(edges: Array, colours: int, bipartite: bool, attempts: int, stream: int) -> None:
    """Make `attempts` swaps an edge, in place. An edge is one word, with a person in each half."""
    words = edges.view(np.uint64).ravel()
    if colours == 1:
        _swap_lots(words, np.array([0, len(words)]), 1, bipartite, attempts, stream)
        return
    source, target = words, np.empty_like(words)
    for made in range(0, attempts, _ATTEMPTS_PER_COLOURING):
        starts = _deal(source, target, colours, bipartite, mix_pair(stream, 2 * made))
        now = min(_ATTEMPTS_PER_COLOURING, attempts - made)
        _swap_lots(
            target, starts, colours, bipartite, now, np.int64(mix_pair(stream, 2 * made + 1))
        )
        source, target = target, source
    words[:] = source


@kernel
def _reversed(edge: Any) -> Any:
    return (edge << _HALF) | (edge >> _HALF)


@kernel
def _deal(edges: Hashes, dealt: Hashes, colours: int, bipartite: bool, stream: Any) -> Ints:
    """Sort the edges into lots. One that may be turned gets its lower colour in the high half."""
    palette = np.uint64(colours)
    lots = np.empty(len(edges), np.uint32)
    starts = np.zeros(colours * colours + 1, np.int64)
    for i in range(len(edges)):
        edge = edges[i]
        high = ((random_bits(stream, edge >> _HALF) >> _HALF) * palette) >> _HALF
        low = ((random_bits(stream, edge & _LOW_HALF) >> _HALF) * palette) >> _HALF
        stays = bipartite | (high <= low)
        edges[i] = edge if stays else _reversed(edge)
        lots[i] = high * palette + low if stays else low * palette + high
    for lot in lots:
        starts[lot + _ONE] += 1
    starts = np.cumsum(starts)
    cursor = starts.astype(np.uint64)
    for i in range(len(edges)):
        dealt[cursor[lots[i]]] = edges[i]
        cursor[lots[i]] += _ONE
    return starts


@kernel
def _swap_lots(
    edges: Hashes, starts: Ints, colours: int, bipartite: bool, attempts: int, stream: Any
) -> None:
    slots = np.empty(1 << _table_bits(np.diff(starts).max()), np.uint64)
    for lot in range(colours * colours):
        members = edges[starts[lot] : starts[lot + 1]]
        if len(members) > 1:
            one_colour = not bipartite and lot // colours == lot % colours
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
            i, j = pick_two(batch[step], len(edges))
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
