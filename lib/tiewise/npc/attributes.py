"""People's attributes, and the one whose blocks the null models keep (`--within`)."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, concatenate, take
from tiewise.engine.sharing import broadcast
from tiewise.errors import InputError
from tiewise.events.histories import Histories
from tiewise.events.ids import Ids
from tiewise.events.side_tables import one_row_each
from tiewise.input.side_scans import Scanned
from tiewise.input.side_tables import naming_option
from tiewise.kernels.arrays import Ints, key_buckets, pair_lottery, split_rows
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
    listed: int
    people: Kept
    """In each person's bucket: their `Categories`, and their row of the table."""
    table: Rows


class _Seen(NamedTuple):
    people: int
    values: list[pa.Array]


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


def spread_attributes(scanned: Scanned, ids: Ids, buckets: int) -> Attributes:
    """Send each row to its person's bucket. Only the distinct values come to the driver."""

    def keys_of(table: pa.Table) -> Ints:
        return ids.keys(table.column(0).combine_chunks())

    def send(_: int, table: pa.Table) -> Iterator[Addressed]:
        for bucket, rows in split_rows(key_buckets(keys_of(table), buckets), buckets):
            yield bucket, table.take(rows)

    def gather(bucket: int, inbox: Inbox) -> Iterator[Addressed]:
        with naming_option("--attributes"):
            table = one_row_each(pa.concat_tables(inbox.each(pa.Table))).sort_by("0")
        yield bucket, table
        yield DRIVER, _Seen(len(table), [column.unique() for column in table.columns[1:]])

    tables = scanned.blocks.each(pa.Table, send).group(buckets, gather).keep()
    seen, names = tables.driver_results(_Seen), list(scanned.names)
    values = [
        pa.chunked_array([part.values[at] for part in seen], pa.string())
        .unique()
        .drop_null()
        .sort()
        for at in range(len(names) - 1)
    ]
    # A spreadsheet may end every line with a separator.
    while len(values) > 1 and not len(values[-1]) and re.fullmatch(r"column \d+", names[-1]):
        del values[-1], names[-1]
    fetch = broadcast(tables.engine, values)

    def encode(bucket: int, table: pa.Table) -> Iterator[Addressed]:
        table = pa.table(table.columns[: len(names)], names)
        codes = [
            pc.index_in(column, own).fill_null(BLANK).to_numpy()
            for column, own in zip(table.columns[1:], fetch(), strict=True)
        ]
        yield bucket, table
        yield bucket, Categories(keys_of(table), np.column_stack(codes))

    people = tables.each(pa.Table, encode).keep()
    tables.release()
    schema = pa.schema(zip(names, [ids.type, *(own.type for own in values)], strict=True))
    listed = sum(part.people for part in seen)
    return Attributes(names[1:], values, listed, people, Rows(people.only(pa.Table), schema))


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
    attributes: Attributes, ties: Blocks, tie_count: int, weighing: Weighing
) -> list[Mixing]:
    """Each attribute's, in a sample of the edges between two listed people."""
    share = _SAMPLED_TIES / tie_count

    def sample(_: int, histories: Histories) -> Iterator[Addressed]:
        drawn = histories.take(np.flatnonzero(pair_lottery(histories.a, histories.b, 0) < share))
        tie, period, _weight = weighing.weigh(drawn)
        tie = tie[period < weighing.periods]
        yield DRIVER, _SampledEdges(drawn.a[tie], drawn.b[tie])

    edges = concatenate(ties.each(Histories, sample).collect(_SampledEdges))
    sampled = broadcast(ties.engine, pd.unique(np.concatenate(edges)))

    def look_up(_: int, people: Categories) -> Iterator[Addressed]:
        yield DRIVER, take(people, np.flatnonzero(pd.Index(people.keys).isin(sampled())))

    nobody = Categories(edges.a[:0], np.empty((0, len(attributes.names)), np.int32))
    people = concatenate([nobody, *attributes.people.each(Categories, look_up).collect(Categories)])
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
