"""The cosine's null model without the graph: a person's weights are a sample of the period's.

A draw then depends only on how many partners the person has in both periods, in the first alone
and in the second alone. Sums over n sampled weights are shared by everyone who needs n, so a draw
costs the same for any degree.
"""

from typing import Any, NamedTuple

import numpy as np

from tiewise.kernels.arrays import Array, Floats, Ints, mix, mix_pair
from tiewise.kernels.jit import kernel
from tiewise.npc.counts import Counts, run_offsets
from tiewise.npc.nulls.standing import empty_tally, tally_terms
from tiewise.npc.observation import Comparisons
from tiewise.npc.random import random_bits, stream_of

# A weight is counted by the first 12 significant bits of its float32.
_DROPPED_BITS = 12
_VALUES = 1 << (31 - _DROPPED_BITS)
# Sums come from several independent sequences, so that the errors of different people's draws do
# not all lean one way. A long sum's sequence follows from its length. Short ones are needed by so
# many that the person chooses it.
_SEQUENCES, _LONG_SEQUENCES, _LONG_FROM = 16, 8, 8
_DRAWS_AT_ONCE = 512
_HALF, _LOW_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)


class WeightCounts(Counts):
    """How often each weight occurs in each pool: a stratum of a period."""

    @staticmethod
    def of_arcs(period: Array, stratum: Array | int, weight: Floats, blocks: int) -> WeightCounts:
        value = (
            weight.astype(np.float32).view(np.int32) + (1 << _DROPPED_BITS - 1)
        ) >> _DROPPED_BITS
        pool = period * blocks + stratum
        lowest = int(value.min(initial=_VALUES))
        span = int(value.max(initial=lowest)) - lowest + 1
        if (int(pool.max(initial=0)) + 1) * span > len(value):
            return WeightCounts.of(pool.astype(np.int64) * _VALUES + value)
        # Where the possible keys are few, counting in place takes a third of the time of hashing.
        counts = np.bincount(pool * span + (value - lowest))
        used = np.flatnonzero(counts)
        return WeightCounts(used // span * _VALUES + used % span + lowest, counts[used, None])


class Pools(NamedTuple):
    """Walker's alias table of each pool of weights."""

    blocks: int
    numbers: Ints
    offsets: Ints
    table: Array
    """A row for each slot: its weight, its other weight, and the chance of the first, in 2**32."""

    @staticmethod
    def of(counts: Counts, blocks: int) -> Pools:
        pool, value = np.divmod(counts.keys, _VALUES)
        offsets = run_offsets(pool)
        weights = (value << _DROPPED_BITS).astype(np.int32).view(np.float32)
        table = _alias_tables(weights, counts.frequency.astype(np.float64), offsets)
        return Pools(blocks, pool[offsets[:-1]], offsets, table)


def cosine_tally(observed: Comparisons, pools: Pools, seed: int, draws: int) -> Ints:
    """The tally of each row. With no common partner, every draw is 0."""
    degrees, people = observed.degrees, observed.people
    rows = np.flatnonzero(observed.common)
    # By stratum: partners in the first period alone, in the second alone, and in both.
    partners = np.column_stack([degrees.degree_a, degrees.degree_b, observed.common])[rows, None]
    block = np.zeros(len(rows), np.int64)
    if observed.inside is not None:
        inside = observed.inside[rows, None]
        partners = np.hstack([partners - inside, inside])
        block += np.repeat(people.block, np.diff(people.offsets))[rows]
    partners[..., :2] -= partners[..., 2:]
    sums = _number_sums(partners, np.repeat(people.keys, np.diff(people.offsets))[rows])
    cases = np.column_stack([degrees.period_a[rows], degrees.period_b[rows], block])
    case = np.ravel_multi_index(tuple(cases.T), tuple(cases.max(axis=0, initial=0) + 1))
    order = np.argsort(case << 26 | _hashes(sums))
    rows, cases, sums = rows[order], cases[order], sums[order]
    tally = empty_tally(len(observed.common))
    offsets = run_offsets(case[order])
    tally[rows] = _tally(observed.cosine[rows], sums, cases, offsets, pools, seed, draws)
    return tally


@kernel
def _alias_tables(weights: Array, counts: Floats, offsets: Ints) -> Array:
    table = np.empty((len(weights), 3), np.float32)
    for pool in range(len(offsets) - 1):
        slots = range(offsets[pool], offsets[pool + 1])
        counts[slots.start : slots.stop] /= counts[slots.start : slots.stop].mean()
        short = [slot for slot in slots if counts[slot] < 1]
        spare = [slot for slot in slots if counts[slot] >= 1]
        for slot in slots:
            table[slot, 0] = table[slot, 1] = table[slot, 2] = weights[slot]
        while short and spare:
            slot, donor = short.pop(), spare[-1]
            table[slot, 1], table[slot, 2] = weights[donor], counts[slot] * 2.0**32
            counts[donor] -= 1 - counts[slot]
            if counts[donor] < 1:
                short.append(spare.pop())
    return table


@kernel
def _number_sums(lengths: Array, person: Ints) -> Ints:
    """A sum's number holds its length and its sequence."""
    out = np.empty(lengths.shape, np.int64)
    for (row, stratum, part), length in np.ndenumerate(lengths):
        sequence = length % _LONG_SEQUENCES
        if 0 < length < _LONG_FROM:
            sequence = np.int64(mix(person[row]) % np.uint64(_SEQUENCES))
        out[row, stratum, part] = length * _SEQUENCES + sequence
    return out


@kernel
def _hashes(needed: Ints) -> Ints:
    """26 bits for each row, by which rows that need the same sums come to stand together."""
    out = np.empty(len(needed), np.int64)
    for row in range(len(needed)):
        state = np.uint64(0)
        for number in needed[row].flat:
            state = mix_pair(state, number)
        out[row] = state >> np.uint64(38)
    return out


@kernel
def _tally(
    observed: Floats,
    needed: Ints,
    cases: Ints,
    offsets: Ints,
    pools: Pools,
    seed: int,
    draws: int,
) -> Ints:
    """Rows are grouped by their case: the two periods and the person's block."""
    tally = np.zeros((len(observed), 3), np.int64)
    for case in range(len(offsets) - 1):
        rows = slice(offsets[case], offsets[case + 1])
        a, b, block = cases[offsets[case]]
        for first_draw in range(0, draws, _DRAWS_AT_ONCE):
            size = min(_DRAWS_AT_ONCE, draws - first_draw)
            sums, places = [], []
            for stratum in range(needed.shape[1]):
                x, y = _pool(pools, a, stratum * block), _pool(pools, b, stratum * block)
                for part in range(3):
                    stream = stream_of(seed, a << 32 | b, first_draw, 3 * stratum * block + part)
                    numbers = np.unique(needed[rows, stratum, part])
                    places.append(np.searchsorted(numbers, needed[rows, stratum, part]))
                    sums.append(_sums(y if part == 1 else x, y, part == 2, numbers, stream, size))
            _add_cosines(observed[rows], sums, places, tally[rows])
    return tally


@kernel
def _pool(pools: Pools, period: int, stratum: int) -> Array:
    """A pool that does not exist is never drawn from, so a neighbour may stand in for it."""
    place: Any = min(
        np.searchsorted(pools.numbers, period * pools.blocks + stratum), len(pools.numbers) - 1
    )
    return pools.table[pools.offsets[place] : pools.offsets[place + 1]]


@kernel
def _sample(pool: Array, stream: Any, first: int, out: Floats) -> None:
    for draw in range(len(out)):
        bits = random_bits(stream, first + draw)
        slot = ((bits >> _HALF) * np.uint64(len(pool))) >> _HALF
        out[draw] = pool[slot, np.uint64(np.float32(np.int64(bits & _LOW_HALF)) >= pool[slot, 2])]


@kernel
def _sums(x: Array, y: Array, paired: bool, numbers: Ints, stream: int, draws: int) -> Floats:
    """For each numbered sum and each draw, the sum of x², and if `paired` also of y² and of xy."""
    out = np.empty((len(numbers), 3 if paired else 1, draws))
    running, xs, ys = np.empty((3, draws)), np.empty(draws), np.empty(draws)
    for sequence in range(_SEQUENCES):
        running[:], taken = 0, 0
        own = np.int64(mix_pair(stream, sequence))
        for place in np.flatnonzero(numbers % _SEQUENCES == sequence):
            while taken < numbers[place] // _SEQUENCES:
                _sample(x, own, 2 * taken * draws, xs)
                for draw in range(draws):
                    running[0, draw] += xs[draw] * xs[draw]
                if paired:
                    _sample(y, own, (2 * taken + 1) * draws, ys)
                    for draw in range(draws):
                        running[1, draw] += ys[draw] * ys[draw]
                        running[2, draw] += xs[draw] * ys[draw]
                taken += 1
            for kind in range(out.shape[1]):
                for draw in range(draws):
                    out[place, kind, draw] = running[kind, draw]
    return out


@kernel
def _add_cosines(observed: Floats, sums: list[Floats], places: list[Ints], tally: Ints) -> None:
    """The lists have three entries a stratum: the first period alone, the second alone, both."""
    draws = sums[0].shape[2]
    cosine = np.empty(draws)
    for row in range(len(observed)):
        is_new = row == 0
        for place in places:
            is_new = is_new or place[row] != place[row - 1]
        if is_new:
            x, y, both = sums[0][places[0][row]], sums[1][places[1][row]], sums[2][places[2][row]]
            if len(sums) > 3:
                x, y = x + sums[3][places[3][row]], y + sums[4][places[4][row]]
                both = both + sums[5][places[5][row]]
            _cosines(x[0], y[0], both[0], both[1], both[2], cosine)
        balance = total = squares = 0
        for draw in range(draws):
            side, units, square = tally_terms(observed[row], cosine[draw])
            balance, total, squares = balance + side, total + units, squares + square
        tally[row, 0] += balance
        tally[row, 1] += total
        tally[row, 2] += squares


@kernel
def _cosines(x: Floats, y: Floats, xx: Floats, yy: Floats, xy: Floats, out: Floats) -> None:
    for draw in range(len(out)):
        out[draw] = xy[draw] / np.sqrt((x[draw] + xx[draw]) * (y[draw] + yy[draw]))
