"""What is observed in one bucket of people: their similarities, and what the null models need."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.engine.serialisation import Inbox
from tiewise.events.histories import Names
from tiewise.kernels.arrays import Array, Bools, Floats, Ints
from tiewise.kernels.jit import kernel
from tiewise.npc.arcs import Arcs
from tiewise.npc.egonets import Egonets
from tiewise.npc.population import FIRST_BLOCK, OUTSIDERS, UNASSIGNED, Population, weight_stratum

_UNCOUNTED = 0


class Census(NamedTuple):
    """Counts that add up over buckets. People are subscribers, if there is a list of them."""

    people: Ints
    arcs: Ints
    """Both by period. An edge has two arcs."""
    active: int
    """People with a contact that passes the filter, inside a period or not."""
    active_ties: int
    with_attributes: int
    active_in_two_periods: int
    rows: int

    @property
    def edges(self) -> int:
        return int(self.arcs.sum()) // 2


class Subjects(NamedTuple):
    """The people who have rows, by ascending key."""

    keys: Ints
    ids: pa.Array
    block: Array
    codes: Array
    offsets: Ints
    """Each person's rows."""


class Degrees(NamedTuple):
    """A person's numbers of partners in two periods: in all, or in one block."""

    period_a: Array
    period_b: Array
    degree_a: Array
    degree_b: Array


class Comparisons(NamedTuple):
    """The observed rows of `persistence`."""

    people: Subjects
    degrees: Degrees
    common: Array
    cosine: Floats
    inside: Array | None
    """With `--within`: the two degrees and the common partners, inside the person's own block."""

    @property
    def jaccard(self) -> Floats:
        """Equation 1."""
        return np.asarray(
            self.common / (self.degrees.degree_a + self.degrees.degree_b - self.common)
        )

    @property
    def most_common(self) -> Array:
        return np.asarray(np.minimum(self.degrees.degree_a, self.degrees.degree_b))


class BlockDegrees(NamedTuple):
    """For each block in which a person has partners in both periods of a pair."""

    block: Array
    partner_block: Array
    degrees: Degrees


class Observation:
    """One bucket's arcs, sorted by person and by the partner's block. Subscribers come first."""

    def __init__(
        self, arcs: Arcs, inbox: Inbox, population: Population, periods: int, consecutive: bool
    ) -> None:
        self._inbox, self._population = inbox, population
        self._periods, self._consecutive = periods, consecutive
        person, keys = pd.factorize(arcs.person)
        block = population.blocks_of(keys, inbox)
        order = np.argsort(keys)
        order = order[np.argsort(block[order] == OUTSIDERS, kind="stable")]
        self.keys, self.block = keys[order], block[order]
        self.subscribers = int(np.count_nonzero(block != OUTSIDERS))
        self._codes, self._listed = population.codes_of(self.keys[: self.subscribers], inbox)

        # An ego is a person with their partners in one block.
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        blocks = population.blocks
        self._ties = _name_egos(
            arcs, person, place, self.subscribers, periods, blocks, arcs.partner_block
        )
        ego, names = person, np.arange(len(keys) * blocks + 1)
        if blocks > FIRST_BLOCK:
            # With many blocks, most of the possible egos do not occur.
            ego, names = pd.factorize(ego, sort=True)
        offsets, self.period, self.weight, self._same_tie = _sort_by_ego(arcs, ego, names)
        used = np.flatnonzero(np.diff(offsets))
        self._ego_offsets = np.append(offsets[used], offsets[-1])
        self._ego_person, self._ego_block = np.divmod(names[used] - 1, blocks)
        firsts = np.searchsorted(self._ego_person, np.arange(self.subscribers + 1))
        self._whole = self._egonets(self._ego_offsets[firsts])

    @property
    def census(self) -> Census:
        return Census(
            people=np.bincount(self._whole.period, minlength=self._periods),
            arcs=np.bincount(self.period, minlength=self._periods),
            active=self.subscribers,
            active_ties=self._ties,
            with_attributes=int(self._listed.sum()),
            active_in_two_periods=int(np.count_nonzero(np.diff(self._whole.offsets) > 1)),
            rows=len(self._whole.pairs.first),
        )

    @property
    def comparisons(self) -> Comparisons:
        offsets = self._whole.pairs.offsets
        chosen = np.flatnonzero(np.diff(offsets))
        ids = pa.array(keys := self.keys[chosen])
        if names := self._inbox.joined(Names):
            ids = names.text.take(pc.index_in(ids, pa.array(names.keys)))
        offsets = np.append(offsets[chosen], offsets[-1])
        return Comparisons(
            Subjects(keys, ids, self.block[chosen], self._codes[chosen], offsets),
            _degrees(self._whole),
            *self._whole.compare(self.weight, self._same_tie),
            inside=None if self._population.within is None else self._inside(),
        )

    @property
    def weight_strata(self) -> Array | int:
        """For each arc."""
        if self._population.within is None:
            return 0
        strata = weight_stratum(self.block[self._ego_person], self._ego_block)
        return np.repeat(strata, np.diff(self._ego_offsets))

    def period_degrees(self) -> tuple[Array, Array, Array, Array]:
        """The period, block, partners' block and degree of every egonet, outsiders' included."""
        egonets, person, partner_block = self._by_block
        ego = egonets.ego
        return egonets.period, self.block[person][ego], partner_block[ego], egonets.degree

    @cached_property
    def block_degrees(self) -> BlockDegrees:
        """Everyone's, outsiders' last."""
        egonets, person, partner_block = self._by_block
        ego = egonets.ego[egonets.pairs.first]
        return BlockDegrees(self.block[person][ego], partner_block[ego], _degrees(egonets))

    @cached_property
    def block_rows(self) -> Ints:
        """For the subscribers' entries of `block_degrees`, the row that each is a part of."""
        if not self._population.is_divided:
            return np.arange(len(self._whole.pairs.first))
        pairs, whole = self._by_block[0].pairs, self._whole_egonets
        parts = np.searchsorted(pairs.first, len(whole))
        return self._whole.pairs.base[whole[pairs.first[:parts]]] + whole[pairs.second[:parts]]

    def _egonets(self, arc_offsets: Ints) -> Egonets:
        return Egonets(arc_offsets, self.period, self._periods, self._consecutive)

    @cached_property
    def _by_block(self) -> tuple[Egonets, Ints, Array]:
        """Egonets whose ego is a person with one block of partners; that person; and that block."""
        if not self._population.is_divided:
            return self._whole, np.arange(len(self.keys)), np.full_like(self.block, UNASSIGNED)
        return self._egonets(self._ego_offsets), self._ego_person, self._ego_block

    @cached_property
    def _whole_egonets(self) -> Ints:
        """For each egonet of a subscriber in one block, the whole egonet that it is a part of."""
        egonets, person, _ = self._by_block
        parts = egonets.offsets[np.searchsorted(person, self.subscribers)]
        names = person[egonets.ego[:parts]] * self._periods + egonets.period[:parts]
        return np.searchsorted(self._whole.ego * self._periods + self._whole.period, names)

    def _inside(self) -> Array:
        egonets, _, _ = self._by_block
        _, block, partner_block, degree = self.period_degrees()
        is_inside = weight_stratum(block, partner_block) > 0
        degrees = np.zeros_like(self._whole.degree)
        degrees[self._whole_egonets[np.flatnonzero(is_inside)]] = degree[is_inside]
        pairs, parts = self._whole.pairs, np.flatnonzero(is_inside[egonets.pairs.first])
        common = np.zeros(len(pairs.first), np.int32)
        common[self.block_rows[parts]] = egonets.compare(self.weight, self._same_tie)[0][parts]
        return np.column_stack([degrees[pairs.first], degrees[pairs.second], common])


def _degrees(egonets: Egonets) -> Degrees:
    first, second = egonets.pairs.first, egonets.pairs.second
    period, degree = egonets.period, egonets.degree
    return Degrees(period[first], period[second], degree[first], degree[second])


@kernel
def _name_egos(
    arcs: Arcs,
    person: Ints,
    place: Ints,
    subscribers: int,
    periods: int,
    blocks: int,
    partner_block: Array | None,
) -> int:
    """Turn each arc's person into its ego, from 1, and return the number of subscribers' ties.

    Arcs in no period, and those between two outsiders, are not counted.
    """
    ties = 0
    for arc in range(len(person)):
        own = place[person[arc]]
        block = UNASSIGNED if partner_block is None else partner_block[arc]
        counts = (arcs.period[arc] < periods) & ((own < subscribers) | (block != OUTSIDERS))
        ties += (own < subscribers) & (not arcs.same_tie[arc])
        person[arc] = 1 + own * blocks + block if counts else _UNCOUNTED
    return ties


@kernel
def _sort_by_ego(arcs: Arcs, ego: Ints, names: Ints) -> tuple[Ints, Array, Floats, Bools]:
    """A stable counting sort: each ego's offsets, and the periods, weights and `same_tie`."""
    offsets = np.zeros(len(names) + 1, np.int64)
    for own in ego:
        offsets[own + 1] += 1
    if names[0] == _UNCOUNTED:
        offsets[1] = 0
    offsets = np.cumsum(offsets)
    cursor, size = offsets.astype(np.int32), offsets[-1]
    period, weight, same_tie = np.empty(size, np.int32), np.empty(size), np.empty(size, np.bool_)
    for arc, own in enumerate(ego):
        if own or names[0] != _UNCOUNTED:
            at = cursor[own]
            period[at], weight[at], same_tie[at] = (
                arcs.period[arc],
                arcs.weight[arc],
                arcs.same_tie[arc],
            )
            cursor[own] += 1
    return offsets, period, weight, same_tie
