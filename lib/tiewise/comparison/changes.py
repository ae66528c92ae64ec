"""Name each tie's change, and add the changes up for each person."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tiewise.comparison.chance import SIGNIFICANCE, Exposure, NullModel
from tiewise.comparison.columns import CHANGES, KINDS, RATIO_EDGES, TURNOVER
from tiewise.comparison.join import NEW, OLD, JoinedTies
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, scatter
from tiewise.events.ids import Ids
from tiewise.kernels.arrays import Array, Ints, key_buckets

_TURNOVER_BINS = 10
_ONE = 2**15
"""Chances are summed in fixed point, so that the order of the terms does not matter."""


class TieEnds(NamedTuple):
    node: pa.Array
    kind: Array
    chance: Array
    """Of the tie being new or lost, in units of 1 / `_ONE`."""


class TieTally(NamedTuple):
    kinds: Ints
    new_by_chance: float
    lost_by_chance: float
    testable: int
    ratios: Ints
    """A histogram for each kind."""


class PeopleTally(NamedTuple):
    old: np.integer
    new: np.integer
    both: np.integer
    turnover: Ints
    turnover_chance: Ints
    """Histograms of the people who are on both sides."""


@dataclass(frozen=True)
class Classifier:
    null: NullModel
    exposure: Exposure
    ids: Ids
    people_buckets: int

    def __call__(self, bucket: int, ties: JoinedTies) -> Iterator[Addressed]:
        old, new = ties.counts.contacts.T
        p, rose, testable = self.null.test(ties.counts)
        changed = p < SIGNIFICANCE
        cases = [old == 0, new == 0, changed & ~rose, changed]
        kind = np.select(cases, range(len(cases)), len(cases)).astype(np.uint8)
        ratio = new / np.where(old > 0, old, np.nan) / self.null.activity_ratio
        columns = {
            "node_a": ties.node_a,
            "node_b": ties.node_b,
            "change": pa.array(KINDS).take(kind),
            "contacts_old": old,
            "contacts_new": new,
            "rate_ratio": ratio,
            "p": p,
            "strength_old": ties.strength[:, OLD],
            "strength_new": ties.strength[:, NEW],
        }
        yield bucket, CHANGES.of(columns, self.ids.type)

        trains = self.null.independent_trains(ties.trains)
        seems_new, seems_lost = self.exposure.chances_of_turnover(trains)
        chance = np.rint((seems_new + seems_lost) * _ONE).astype(np.uint16)
        nodes, buckets = pa.concat_arrays([ties.node_a, ties.node_b]), self.people_buckets
        ends = TieEnds(nodes, np.tile(kind, 2), np.tile(chance, 2))
        yield from scatter(ends, key_buckets(self.ids.keys(nodes), buckets), buckets)

        kept = (old > 0) & (new > 0)
        ratios = np.zeros((len(KINDS), len(RATIO_EDGES) - 1), np.int64)
        np.add.at(ratios, (kind[kept], np.digitize(np.log2(ratio[kept]), RATIO_EDGES[1:-1])), 1)
        kinds, tested = np.bincount(kind, minlength=len(KINDS)), int((testable & kept).sum())
        yield DRIVER, TieTally(kinds, seems_new.sum(), seems_lost.sum(), tested, ratios)


def count_turnover(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
    ends = inbox.joined(TieEnds)
    if ends is None:
        return
    numbered = ends.node.dictionary_encode()
    rows, people = numbered.indices.to_numpy().astype(np.int64), len(numbered.dictionary)
    cells = np.bincount(rows * len(KINDS) + ends.kind, minlength=people * len(KINDS))
    columns = dict(zip(KINDS, cells.reshape(people, -1).T, strict=True))
    ties = np.bincount(rows)
    old, new = ties - columns["new"], ties - columns["lost"]
    shares = {
        "turnover": (columns["new"] + columns["lost"]) / ties,
        "turnover_chance": np.bincount(rows, ends.chance) / _ONE / ties,
    }
    table = {"node": numbered.dictionary, "ties_old": old, "ties_new": new, **columns, **shares}
    yield bucket, TURNOVER.of(table, ends.node.type)
    stayed = (old > 0) & (new > 0)
    histograms = (np.histogram(s[stayed], _TURNOVER_BINS, (0, 1))[0] for s in shares.values())
    yield DRIVER, PeopleTally((old > 0).sum(), (new > 0).sum(), stayed.sum(), *histograms)
