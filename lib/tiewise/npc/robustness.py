"""The paper's appendices B and E to G, as tables."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from tiewise.kernels.arrays import Array, Floats, Ints
from tiewise.npc import columns
from tiewise.npc.columns import SIMILARITIES, TYPES
from tiewise.npc.dispersion import describe
from tiewise.npc.egos import Alphas, count_categories, describe_egos
from tiewise.npc.settings import PersistenceSettings
from tiewise.results.columns import Table

TRIMS = range(5, 21)
FILTER_SECONDS = (0, 20, 40, 60, 120, 300)

Population = tuple[Ints, dict[str, Array]]
"""People's keys, and their columns of `egos`."""


def population(alphas: Alphas, settings: PersistenceSettings) -> Population:
    return alphas.people, describe_egos(alphas, settings)


def robustness_tables(alphas: Alphas, filtered: Mapping[int, Population]) -> dict[str, pa.Table]:
    """`filtered` holds the population under each contact filter."""
    distance = alphas.period_b - alphas.period_a
    pairs = {"period_a": alphas.period_a, "period_b": alphas.period_b}
    rows = {
        columns.TRIMS: _trims(alphas),
        columns.FILTERS: _filters(filtered),
        columns.FILTERED_TYPES: _filtered_types(filtered),
        columns.CONSECUTIVE: _spread(alphas, pairs, distance == 1),
        columns.DISTANCES: _spread(alphas, {"distance": distance}, distance > 0),
    }
    return {table.name: _as_table(table, found) for table, found in rows.items()}


def _as_table(table: Table, rows: list[tuple[object, ...]]) -> pa.Table:
    return table.of(pd.DataFrame(rows, columns=[column.name for column in table.columns]))


def _trims(alphas: Alphas) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for similarity in SIMILARITIES:
        alpha, offsets = alphas.of(similarity), alphas.offsets
        tmdt = {trim: describe(alpha, offsets, trim)["tmdt"].copy() for trim in TRIMS}
        rows += [(similarity, a, b, _cosine(tmdt[a], tmdt[b])) for a, b in product(TRIMS, TRIMS)]
    return rows


def _filters(filtered: Mapping[int, Population]) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for a, b in product(filtered, filtered):
        (people_a, egos_a), (people_b, egos_b) = filtered[a], filtered[b]
        both, in_a, in_b = np.intersect1d(people_a, people_b, True, return_indices=True)
        for measure in map("_".join, product(("mean_alpha", "tmdt"), SIMILARITIES)):
            agreement = _cosine(egos_a[measure][in_a], egos_b[measure][in_b])
            rows.append((measure, a, b, len(both), agreement))
    return sorted(rows, key=lambda row: row[:3])


def _filtered_types(filtered: Mapping[int, Population]) -> list[tuple[object, ...]]:
    return [
        (
            similarity,
            seconds,
            len(people),
            pd.Series(egos[f"mean_alpha_{similarity}"]).mean(),
            pd.Series(egos[f"tmdt_{similarity}"]).mean(),
            *count_categories(egos[f"type_{similarity}"], TYPES).values(),
        )
        for similarity in SIMILARITIES
        for seconds, (people, egos) in filtered.items()
    ]


def _spread(alphas: Alphas, by: dict[str, Array], chosen: Array) -> list[tuple[object, ...]]:
    labels = pd.DataFrame(by)[chosen]
    return [
        (similarity, *label, len(rows), rows["alpha"].mean(), *_quartiles(rows["alpha"]))
        for similarity in SIMILARITIES
        for label, rows in labels.assign(alpha=alphas.of(similarity)[chosen]).groupby(list(by))
    ]


def _quartiles(values: pd.Series[float]) -> Floats:
    return np.percentile(values, [25, 50, 75])


def _cosine(x: Floats, y: Floats) -> float:
    norms = np.linalg.norm(x) * np.linalg.norm(y)
    return min(float(x @ y / norms), 1) if norms else np.nan
