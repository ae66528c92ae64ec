"""Find the people with the most ties, whose degrees the summary gives exactly."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Ints
from tiewise.tie_table.egos import find

MOST_HUBS = 10
SAMPLED_TIES = 200_000
"""Outsiders have no neighbour lists, so those who may be hubs are found among this many ties."""
_CANDIDATES = 1000
_TIMES_THE_MEAN = 5
_FEWEST_TIES = 25
"""In a sparse random graph, chance alone takes some people to five times the mean, but not here."""


class Degrees(NamedTuple):
    """Some people, and a number of ties for each."""

    keys: Ints
    degrees: Ints

    @staticmethod
    def summed(parts: Iterable[Degrees]) -> Degrees:
        """Add up each person's ties over the parts."""
        keys, degrees = map(np.concatenate, zip(*parts, strict=True))
        rows, people = pd.factorize(keys)
        return Degrees(people, np.bincount(rows, degrees).astype(np.int64))

    def largest(self, count: int) -> Degrees:
        """The `count` people with the most ties, most first. Their keys decide between equals."""
        least = np.partition(self.degrees, -count)[-count] if len(self.keys) > count else 0
        rows = np.flatnonzero(self.degrees >= least)
        rows = rows[np.lexsort((self.keys[rows], -self.degrees[rows]))[:count]]
        return Degrees(self.keys[rows], self.degrees[rows])


class Hubs(NamedTuple):
    keys: Ints
    """The largest hubs, if anyone is one."""
    fewest_ties: int
    """The degree from which a person is a hub."""
    largest_degree: int

    @staticmethod
    def among(counted: Iterable[Degrees], mean_degree: float) -> Hubs:
        """Choose from exact degrees, in which a person may appear more than once."""
        keys, degrees = map(np.concatenate, zip(*counted, strict=True))
        _, distinct = np.unique(keys, return_index=True)
        top = Degrees(keys[distinct], degrees[distinct]).largest(MOST_HUBS)
        fewest = max(_FEWEST_TIES, int(np.ceil(_TIMES_THE_MEAN * mean_degree)))
        return Hubs(top.keys[top.degrees >= fewest], fewest, int(top.degrees[0]))


def hub_candidates(sampled_ends: Ints) -> Ints:
    """The people who are at an end of the most sampled ties."""
    return Degrees(*np.unique(sampled_ends, return_counts=True)).largest(_CANDIDATES).keys


def count_ties(people: Ints, ties: Histories) -> Degrees:
    """Count the ties of each of `people` among one bucket's."""
    rows = find(np.concatenate([ties.a, ties.b]), people)
    degrees = np.bincount(rows[rows >= 0], minlength=len(people))
    return Degrees(people[degrees > 0], degrees[degrees > 0])
