"""Who is measured, and the blocks of people in which the null models keep their partners."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from tiewise.engine.blocks import Blocks
from tiewise.engine.serialisation import Inbox
from tiewise.events.histories import People
from tiewise.kernels.arrays import Array, Bools, Ints
from tiewise.tie_table.subscribers import SubscriberFilter

OUTSIDERS, UNASSIGNED, FIRST_BLOCK = range(3)
"""Block numbers. Subscribers with no value of `--within` are unassigned."""

BLANK = -1


class Categories(NamedTuple):
    """Some people's attributes."""

    keys: Ints
    codes: Array
    """A column for each attribute: the position of the person's value, or BLANK."""


class Population(NamedTuple):
    """What every task knows. The lists of people are in their buckets."""

    buckets: int
    subscribers: SubscriberFilter | None = None
    """None if everyone is measured."""
    attributes: int = 0
    within: int | None = None
    """The attribute whose values are the blocks."""
    blocks: int = FIRST_BLOCK

    @property
    def is_divided(self) -> bool:
        return self.subscribers is not None or self.within is not None

    def may_be_measured(self, keys: Ints) -> Bools:
        """True for all subscribers, and for a few outsiders."""
        if self.subscribers is None:
            return np.ones(len(keys), bool)
        return self.subscribers.may_hold(keys)

    def blocks_of(self, keys: Ints, inbox: Inbox) -> Array:
        """The block of each of these people, given the inbox of their bucket."""
        block = np.full(len(keys), UNASSIGNED, np.int32)
        if self.within is not None:
            block += 1 + self.codes_of(keys, inbox)[0][:, self.within]
        if self.subscribers is not None:
            listed = inbox.joined(People) or People(keys[:0])
            block[pd.Index(listed.keys).get_indexer(pd.Index(keys, copy=False)) < 0] = OUTSIDERS
        return block

    def codes_of(self, keys: Ints, inbox: Inbox) -> tuple[Array, Bools]:
        """These people's attributes, and whether the table lists them."""
        blank = np.full((1, self.attributes), BLANK, np.int32)
        table = inbox.joined(Categories) or Categories(keys[:0], blank[:0])
        rows = pd.Index(table.keys).get_indexer(pd.Index(keys, copy=False))
        return np.vstack([table.codes, blank])[rows], rows >= 0


def weight_stratum(block: Array, partner_block: Array) -> Array:
    """Weights are permuted among the edges inside each block of `--within`, and among the rest."""
    return np.where((block == partner_block) & (block >= FIRST_BLOCK), block, 0)


def joined(first: Blocks, *others: Blocks | None) -> Blocks:
    present: Iterator[Blocks] = (blocks for blocks in others if blocks is not None)
    return sum(present, first)
