"""The paper's appendices B and E to G, from sums made in each person's bucket."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tiewise.engine.blocks import Blocks
from tiewise.engine.serialisation import DRIVER, Addressed, Inbox
from tiewise.kernels.arrays import Floats, Ints
from tiewise.npc import columns
from tiewise.npc.columns import SIMILARITIES, TYPES
from tiewise.npc.counts import UNIT, Counts, Grid, add_up, in_units
from tiewise.npc.dispersion import describe
from tiewise.npc.egos import Egos
from tiewise.npc.measurement import Measured, Measurement
from tiewise.npc.population import joined
from tiewise.results.columns import Table

TRIMS = range(5, 21)
FILTER_SECONDS = (0, 20, 40, 60, 120, 300)

_MEASURES = ["_".join(words) for words in product(("mean_alpha", "tmdt"), SIMILARITIES)]

type Row = tuple[object, ...]


class _TrimProducts(Counts):
    """By similarity, the summed products of people's TMDTs under each two trims."""


class _Consecutive(Counts):
    """Histograms of alpha, by similarity and the earlier period."""


class _Distances(Counts):
    """Histograms of alpha, by similarity and the distance between the periods."""


class _Filtered(NamedTuple):
    """One bucket's people under one filter."""

    seconds: int
    keys: Ints
    measures: Floats


class _FilterProducts(NamedTuple):
    seconds: tuple[int, int]
    people: int
    sums: Ints
    """For each measure, the sums of xy, x² and y²."""


def robustness_tables(
    found: Measurement, buckets: int, filtered: Callable[[int], Measurement]
) -> dict[str, pa.Table]:
    """`filtered` measures again without the contacts of up to so many seconds."""
    rows = _filter_rows(found, buckets, filtered)
    rows |= {table: [] for table in (columns.TRIMS, columns.CONSECUTIVE, columns.DISTANCES)}
    if found.census.rows:
        grid = Grid.for_rows(found.census.rows)
        sums = found.blocks.each(Measured, partial(_sum_up, grid))
        trims, consecutive, distances = add_up(sums, _TrimProducts, _Consecutive, _Distances)
        rows[columns.TRIMS] = _trims(trims)
        rows[columns.CONSECUTIVE] = [
            (name, period, period + 1, *spread)
            for name, period, spread in _spreads(grid, consecutive)
        ]
        rows[columns.DISTANCES] = [
            (name, far, *spread) for name, far, spread in _spreads(grid, distances)
        ]
    return {
        table.name: table.of(pd.DataFrame(own, columns=[column.name for column in table.columns]))
        for table, own in rows.items()
    }


def _sum_up(grid: Grid, _: int, measured: Measured) -> Iterator[Addressed]:
    offsets, period_a = measured.egos.people.offsets, measured.rows["period_a"]
    distance = measured.rows["period_b"] - period_a
    for index, name in enumerate(SIMILARITIES):
        alpha = measured.rows[f"alpha_{name}"]
        tmdt = np.nan_to_num([describe(alpha, offsets, trim)["tmdt"] for trim in TRIMS])
        products = np.concatenate([in_units(tmdt * own).sum(axis=1) for own in tmdt])
        yield 0, _TrimProducts.of(np.array([index]), products[None])
        yield 0, _Consecutive.of(grid.keys(2 * period_a + index, alpha)[distance == 1])
        yield 0, _Distances.of(grid.keys(2 * distance + index, alpha))


def _trims(counts: Counts) -> list[Row]:
    return [
        (name, TRIMS[a], TRIMS[b], _cosine(products[a, b], products[a, a], products[b, b]))
        for name, sums in zip(SIMILARITIES, counts.sums, strict=True)
        for products in [sums[1:].reshape(len(TRIMS), -1)]
        for a, b in np.ndindex(products.shape)
    ]


def _spreads(grid: Grid, counts: Counts) -> Iterator[tuple[str, int, Row]]:
    histograms = grid.histograms(counts)
    for series in sorted(histograms, key=lambda series: series % 2):
        alphas = histograms[series]
        mean = np.average(alphas.values, weights=alphas.counts)
        spread = alphas.counts.sum(), mean, *alphas.quantiles([0.25, 0.5, 0.75])
        yield SIMILARITIES[series % 2], series // 2, spread


def _filter_rows(
    found: Measurement, buckets: int, filtered: Callable[[int], Measurement]
) -> dict[Table, list[Row]]:
    totals, people = {}, list[Blocks]()
    with ExitStack() as stack:
        for seconds in FILTER_SECONDS:
            run = filtered(seconds)
            totals[seconds] = run.totals
            people.append(kept := run.blocks.each(Egos, partial(_filtered, seconds)).keep())
            stack.callback(kept.release)
            if run is not found:
                run.blocks.release()
        parts = joined(*people).group(buckets, _multiply).collect(_FilterProducts)
    agreements: list[Row] = []
    for a, b in product(FILTER_SECONDS, repeat=2):
        own = [part for part in parts if part.seconds == (a, b)]
        sums = sum((part.sums for part in own), np.zeros((len(_MEASURES), 3), np.int64))
        both = sum(part.people for part in own)
        agreements += [(name, a, b, both, _cosine(*sums[at])) for at, name in enumerate(_MEASURES)]
    types: list[Row] = [
        (
            name,
            seconds,
            measured := counts["people", "measured"],
            *(counts[name, mean] * UNIT / (measured or np.nan) for mean in ("mean_alpha", "tmdt")),
            *(counts[name, kind] for kind in TYPES),
        )
        for name in SIMILARITIES
        for seconds, counts in totals.items()
    ]
    return {
        columns.FILTERS: sorted(agreements, key=lambda row: row[:3]),
        columns.FILTERED_TYPES: types,
    }


def _filtered(seconds: int, bucket: int, egos: Egos) -> Iterator[Addressed]:
    measures = np.nan_to_num(np.column_stack([egos.columns[name] for name in _MEASURES]))
    yield bucket, _Filtered(seconds, egos.people.keys, measures)


def _multiply(_: int, inbox: Inbox) -> Iterator[Addressed]:
    for a, b in product(inbox.each(_Filtered), repeat=2):
        both, in_a, in_b = np.intersect1d(a.keys, b.keys, True, return_indices=True)
        x, y = a.measures[in_a], b.measures[in_b]
        sums = np.column_stack([in_units(terms).sum(axis=0) for terms in (x * y, x * x, y * y)])
        yield DRIVER, _FilterProducts((a.seconds, b.seconds), len(both), sums)


def _cosine(xy: float, xx: float, yy: float) -> float:
    return min(xy / np.sqrt(float(xx) * float(yy)), 1) if xx and yy else np.nan
