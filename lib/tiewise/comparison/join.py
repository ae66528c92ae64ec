"""The full outer join of two tie tables, in buckets of pairs."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tiewise.comparison.chance import Counts
from tiewise.comparison.sides import Side
from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.core import Engine
from tiewise.engine.serialisation import (
    DRIVER,
    Addressed,
    Inbox,
    batched_by_size,
    concatenate,
    scatter,
    take,
)
from tiewise.events.ids import Ids
from tiewise.kernels.arrays import Array, Floats, Ints, number_pairs, pair_buckets, pair_lottery

OLD, NEW = 0, 1
TIES_PER_BUCKET = 1_000_000
SAMPLE_SIZE = 100_000

_TIE_COLUMNS = ("contacts", "active_hours", "bursts", "age", "stability", "freshness", "relay_time")


class JoinedTies(NamedTuple):
    node_a: pa.Array
    node_b: pa.Array
    counts: Counts
    trains: Array
    """In the whole time that the two sides cover, with shared ones counted once."""
    strength: Floats
    """In the columns old and new, with NaN for none."""


class _Ties(NamedTuple):
    a: Ints
    b: Ints
    name_a: pa.Array | None
    name_b: pa.Array | None
    side: Array
    contacts: Ints
    hours: Array
    concentration: Array
    trains: Array


class _Strengths(NamedTuple):
    a: Ints
    b: Ints
    side: Array
    strength: Floats


class _Sampled(NamedTuple):
    lottery: Floats
    contacts: Array
    hours: Array
    concentration: Array


def join_ties(
    engine: Engine, old: Side, new: Side, ids: Ids, with_strength: bool
) -> tuple[Kept, Counts]:
    """Blocks of `JoinedTies`, and a sample of their counts in an order that the ties fix."""
    rows = old.facts["focal_ties"] + new.facts["focal_ties"]
    buckets = engine.buckets_for(rows, TIES_PER_BUCKET)
    new_begins = new.provenance.start - old.provenance.start

    def sent(frame: Any, columns: Iterable[str], block_of: Callable[..., Any]) -> Blocks:
        def step(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
            # Larger batches make fewer blocks, each of which is a row in Spark's shuffle.
            for some in batched_by_size(batches, len, TIES_PER_BUCKET):
                block = block_of(pa.concat_batches(some), ids)
                yield from scatter(block, pair_buckets(block.a, block.b, buckets), buckets)

        return Blocks.scan(engine, frame.select("node_a", "node_b", *columns), step)

    parts = []
    for number, side in (OLD, old), (NEW, new):
        until = new_begins if number == OLD else np.inf
        parts.append(sent(side.ties(), _TIE_COLUMNS, partial(_ties, side=number, until=until)))
        if with_strength and side.strength:
            parts.append(sent(side.strength(), ["strength"], partial(_strengths, side=number)))
    joined = reduce(add, parts).group(buckets, partial(_join, share=SAMPLE_SIZE / rows)).keep()
    sample = concatenate(joined.driver_results(_Sampled))
    return joined, Counts(*take(sample, np.argsort(sample.lottery))[1:])


def _nodes(batch: pa.RecordBatch, ids: Ids) -> list[pa.Array]:
    return [batch[name].cast(ids.type) for name in ("node_a", "node_b")]


def _ties(batch: pa.RecordBatch, ids: Ids, side: int, until: float) -> _Ties:
    """Only the trains before `until`, in seconds from the observation's start, are counted."""
    node_a, node_b = _nodes(batch, ids)
    contacts, hours, bursts, age, stability, freshness, relay_time = (
        batch[name].fill_null(0).to_numpy() for name in _TIE_COLUMNS
    )
    squares = 2 * relay_time * stability + (age + freshness) ** 2
    # The first and the last train are placed, and the others are taken to be even between them.
    inner = np.maximum(bursts - 2, 0) * np.clip((until - age) / np.maximum(stability, 1), 0, 1)
    trains = np.where(age + stability < until, bursts, (age < until) * ((bursts > 1) + inner))
    return _Ties(
        ids.keys(node_a),
        ids.keys(node_b),
        node_a if ids.is_text else None,
        node_b if ids.is_text else None,
        np.full(len(batch), side, np.uint8),
        contacts,
        hours,
        (squares / (age + stability + freshness) ** 2).astype(np.float32),
        trains.astype(np.float32),
    )


def _strengths(batch: pa.RecordBatch, ids: Ids, side: int) -> _Strengths:
    a, b = map(ids.keys, _nodes(batch, ids))
    strength = batch["strength"].to_numpy(zero_copy_only=False)
    return _Strengths(a, b, np.full(len(batch), side, np.uint8), strength)


def _join(bucket: int, inbox: Inbox, share: float) -> Iterator[Addressed]:
    ties, scored = inbox.joined(_Ties), inbox.joined(_Strengths)
    if ties is None:
        return
    keys = [(block.a, block.b) for block in (ties, scored) if block]
    numbers, first = number_pairs(*map(np.concatenate, zip(*keys, strict=True)))
    rows, scored_rows = np.split(numbers, [len(ties.a)])

    def by_side(values: Array) -> Array:
        table = np.zeros((len(first), 2), values.dtype)
        table[rows, ties.side] = values
        return table

    strength = np.full((len(first), 2), np.nan)
    if scored:
        strength[scored_rows, scored.side] = scored.strength
    a, b = ties.a[first], ties.b[first]
    if ties.name_a is None or ties.name_b is None:
        nodes = pa.array(a), pa.array(b)
    else:
        nodes = ties.name_a.take(first), ties.name_b.take(first)
    counts = Counts(by_side(ties.contacts), by_side(ties.hours), by_side(ties.concentration))
    trains = np.maximum(np.bincount(rows, ties.trains), 1).astype(np.float32)
    yield bucket, JoinedTies(*nodes, counts, trains, strength)
    lottery = pair_lottery(a, b, 0)
    yield DRIVER, take(_Sampled(lottery, *counts), np.flatnonzero(lottery < share))
