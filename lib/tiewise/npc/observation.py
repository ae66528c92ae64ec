"""What is observed in one bucket of people: their similarities, and what the null models need."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.engine.serialisation import Inbox
from tiewise.events.histories import Names
from tiewise.kernels.arrays import Array, Floats, Ints, group_rows, row_of_item
from tiewise.npc.arcs import Arcs
from tiewise.npc.counts import run_offsets
from tiewise.npc.egonets import Egonets
from tiewise.npc.population import OUTSIDERS, UNASSIGNED, Population, weight_stratum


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

        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        person = place[person]
        is_subscriber = person < self.subscribers
        self._ties = int(np.count_nonzero(is_subscriber & ~arcs.same_tie))
        counted = arcs.period < periods
        if arcs.partner_block is None:
            chosen = np.flatnonzero(counted)
        else:
            chosen = np.flatnonzero(counted & (is_subscriber | (arcs.partner_block != OUTSIDERS)))
            by_block, _ = group_rows(arcs.partner_block[chosen].astype(np.int64), population.blocks)
            chosen = chosen[by_block]
        by_person, self._offsets = group_rows(person[chosen], len(keys))
        chosen = chosen[by_person]
        self.period, self._same_tie = arcs.period[chosen], arcs.same_tie[chosen]
        self.weight = arcs.weight[chosen].astype(np.float64, copy=False)
        self._partner_block = None if arcs.partner_block is None else arcs.partner_block[chosen]
        self._whole = self._egonets(self._offsets[: self.subscribers + 1])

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
        if self._population.within is None or self._partner_block is None:
            return 0
        return weight_stratum(self.block[row_of_item(self._offsets)], self._partner_block)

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
        if self._partner_block is None:
            return np.arange(len(self._whole.pairs.first))
        pairs, whole = self._by_block[0].pairs, self._whole_egonets
        parts = np.searchsorted(pairs.first, len(whole))
        return self._whole.pairs.base[whole[pairs.first[:parts]]] + whole[pairs.second[:parts]]

    def _egonets(self, arc_offsets: Ints) -> Egonets:
        return Egonets(arc_offsets, self.period, self._periods, self._consecutive)

    @cached_property
    def _by_block(self) -> tuple[Egonets, Ints, Array]:
        """Egonets whose ego is a person with one block of partners; that person; and that block."""
        if self._partner_block is None:
            return self._whole, np.arange(len(self.keys)), np.full_like(self.block, UNASSIGNED)
        person = row_of_item(self._offsets)
        offsets = run_offsets(person * self._population.blocks + self._partner_block)
        return self._egonets(offsets), person[offsets[:-1]], self._partner_block[offsets[:-1]]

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
