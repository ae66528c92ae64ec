"""People's attributes, and the one whose blocks the null models keep (`--within`)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.engine.blocks import Blocks
from tiewise.engine.serialisation import DRIVER, Addressed, concatenate
from tiewise.errors import InputError
from tiewise.events.histories import Histories
from tiewise.kernels.arrays import Ints, pair_lottery
from tiewise.npc.population import BLANK, FIRST_BLOCK, Categories
from tiewise.npc.weights import Weighing
from tiewise.settings import suggest

MAX_BLOCKS = 1000

# The keys of `nulls.degrees` hold the square of this, and 20 bits more.
_MAX_PERIODS_TIMES_BLOCKS = 2_900_000
_SAMPLED_TIES = 200_000
_LEAST_ASSORTATIVITY = 0.5


class Attributes(NamedTuple):
    names: list[str]
    values: list[pa.Array]
    """Each attribute's values, sorted."""
    people: Categories

    @staticmethod
    def of(keys: Ints, columns: pa.Table) -> Attributes:
        """`columns` holds text or null, in a row for each key."""
        values = [column.unique().drop_null().sort() for column in columns.columns]
        codes = [
            pc.index_in(column, own).fill_null(BLANK).to_numpy()
            for column, own in zip(columns.columns, values, strict=True)
        ]
        return Attributes(columns.column_names, values, Categories(keys, np.column_stack(codes)))


class Mixing(NamedTuple):
    """The share of edges whose two people have the same value of an attribute."""

    inside: float
    by_chance: float

    @property
    def assortativity(self) -> float:
        """0 by chance, and 1 if every edge is inside."""
        return (self.inside - self.by_chance) / (1 - self.by_chance or 1)


class _SampledEdges(NamedTuple):
    a: Ints
    b: Ints


def choose_within(
    choice: str, attributes: Attributes, mixing: list[Mixing], periods: int
) -> dict[str, Any] | None:
    """The facts of the attribute that `--within` stands for, if there is one."""
    if choice == "none":
        return None
    sizes = dict(zip(attributes.names, map(len, attributes.values), strict=True))
    most = min(MAX_BLOCKS, _MAX_PERIODS_TIMES_BLOCKS // periods - FIRST_BLOCK)
    if choice != "auto":
        if choice not in sizes:
            raise InputError(
                f"--within: --attributes has no column {choice}.{suggest(choice, sizes)} "
                f"Its columns are {', '.join(sizes)}."
            )
        if sizes[choice] > most:
            raise InputError(
                f"--within {choice} has {sizes[choice]:,} values, and the limit is {most:,}."
            )
        column = attributes.names.index(choice)
    else:
        fitting = [at for at, size in enumerate(sizes.values()) if 2 <= size <= most]
        column = max(fitting, key=lambda at: mixing[at].assortativity, default=0)
        if not fitting or mixing[column].assortativity <= _LEAST_ASSORTATIVITY:
            return None
    name = attributes.names[column]
    return {
        "attribute": name,
        "blocks": sizes[name],
        "automatic": choice == "auto",
        **mixing[column]._asdict(),
    }


def measure_mixing(
    people: Categories, ties: Blocks, tie_count: int, weighing: Weighing
) -> list[Mixing]:
    """Each attribute's, in a sample of the edges between two listed people."""
    share = _SAMPLED_TIES / tie_count

    def sample(_: int, histories: Histories) -> Iterator[Addressed]:
        drawn = histories.take(np.flatnonzero(pair_lottery(histories.a, histories.b, 0) < share))
        tie, period, _weight = weighing.weigh(drawn)
        tie = tie[period < weighing.periods]
        yield DRIVER, _SampledEdges(drawn.a[tie], drawn.b[tie])

    edges = concatenate(ties.each(Histories, sample).collect(_SampledEdges))
    rows = pd.Index(people.keys).get_indexer(pd.Index(np.concatenate(edges))).reshape(2, -1)
    ends = people.codes[rows[:, (rows >= 0).all(axis=0)]]
    size = max(ends.shape[1], 1)
    return [
        Mixing(
            float(np.count_nonzero((codes[0] == codes[1]) & (codes[0] != BLANK)) / size),
            float(np.square(np.bincount(codes[codes != BLANK]) / (2 * size)).sum()),
        )
        for codes in ends.transpose(2, 0, 1)
    ]
