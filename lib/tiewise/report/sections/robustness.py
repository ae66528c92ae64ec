"""How far persistence depends on the estimator, the trim, the filter and the distance."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from tiewise.npc import columns
from tiewise.npc.columns import SIMILARITIES, TYPES
from tiewise.report.content import Exhibit, Part, Plot
from tiewise.report.plots import persistence as plots
from tiewise.report.results import Results
from tiewise.report.words import decimal, sentences

# QCD is a ratio with no bound, so it has no place on the others' axis.
_ESTIMATORS = ("STD", "MAD", "MedAD", "IQR", "TMD", "TMedD", "TMDT", "TMedDT")
_FILTER_AXIS = "Contacts dropped, up to (seconds)"
_FILTER_MEASURES = {
    f"{measure}_{similarity}": f"{name}, {similarity.title()}"
    for measure, name in (("mean_alpha", "Mean alpha"), ("tmdt", "TMDT"))
    for similarity in SIMILARITIES
}


def parts(results: Results) -> Iterator[Part]:
    if results.has("persistence", columns.DISPERSION.name) and results.dispersion.total:
        yield _estimators(results)
    for table, exhibit in (
        (columns.TRIMS, _trims),
        (columns.FILTERS, _filters),
        (columns.FILTERED_TYPES, _filtered_types),
        (columns.DISTANCES, _distances),
    ):
        rows = results.table("persistence", table.name)
        if len(rows):
            yield exhibit(rows)


def _estimators(results: Results) -> Part:
    people = results.dispersion.rows
    if not people["std"].any():
        return None
    drawn = []
    for similarity in SIMILARITIES:
        values = people[people["similarity"] == similarity][[name.lower() for name in _ESTIMATORS]]
        quantiles = values.astype(float).quantile(np.array([0.1, 0.25, 0.5, 0.75, 0.9])).T
        draw = partial(
            plots.estimators, quantiles=quantiles.set_axis(_ESTIMATORS), title=similarity.title()
        )
        description = f"Each estimator of dispersion, for {similarity.title()}"
        drawn.append(Plot(f"estimators-{similarity}", description, draw, 2.6))
    caption = sentences(
        "The median, the middle half and the middle 80% of people under each estimator. The "
        "types rest on TMDT. The ninth estimator, QCD, is an unbounded ratio and is left to the "
        "table robustness/dispersion.",
        not results.dispersion.is_whole and f"From a sample of {len(people) // 2:,} people.",
    )
    return Exhibit("estimators", "Other measures of dispersion", caption, drawn)


def _trims(rows: pd.DataFrame) -> Part:
    rows = rows.dropna(subset="agreement")
    if rows.empty:
        return None
    lowest = rows["agreement"].min()
    drawn = [
        Plot(
            f"trims-{similarity}",
            f"The agreement of TMDT between trims, for {str(similarity).title()}",
            partial(
                plots.agreement,
                matrix=own.pivot(index="trim_a", columns="trim_b", values="agreement"),
                axis="Trim (percentile)",
                title=str(similarity).title(),
                lowest=min(lowest, 0.999),
            ),
            3.5,
        )
        for similarity, own in rows.groupby("similarity", sort=False)
    ]
    caption = (
        "The cosine between everyone's TMDTs under two trims, where 1 means the same. The lowest "
        f"is {decimal(lowest, 3)}; note how narrow a range the colours cover."
    )
    return Exhibit("trims", "The choice of trim", caption, drawn)


def _filters(rows: pd.DataFrame) -> Part:
    rows = rows.dropna(subset="agreement")
    if rows["drop_a"].nunique() < 2:
        return None
    lowest = rows["agreement"].min()
    drawn = [
        Plot(
            f"filters-{measure.replace('_', '-')}",
            f"{title}: its agreement between contact filters",
            partial(
                plots.agreement,
                matrix=own.pivot(index="drop_a", columns="drop_b", values="agreement"),
                axis=_FILTER_AXIS,
                title=title,
                lowest=min(lowest, 0.9),
            ),
        )
        for measure, title in _FILTER_MEASURES.items()
        if len(own := rows[rows["measure"] == measure])
    ]
    caption = (
        "The whole analysis, repeated without the shortest contacts. Each cell is the cosine "
        "between people's values under two filters, where 1 means the same. The lowest is "
        f"{decimal(lowest)}."
    )
    return Exhibit("filters", "The choice of contact filter", caption, drawn)


def _filtered_types(rows: pd.DataFrame) -> Part:
    rows = rows[rows[list(TYPES)].sum(axis=1) > 0].sort_values("drop_contacts", kind="stable")
    if rows["drop_contacts"].nunique() < 2:
        return None
    drawn = [
        Plot(
            f"filtered-types-{similarity}",
            f"The share of each type under each contact filter, for {str(similarity).title()}",
            partial(
                plots.type_shares,
                counts=own[list(TYPES)].set_axis(own["drop_contacts"].astype(str)),
                y=_FILTER_AXIS,
                title=str(similarity).title(),
            ),
            3.2,
        )
        for similarity, own in rows.groupby("similarity", sort=False)
    ]
    caption = (
        "Longer filters leave fewer people to measure: "
        f"{rows['people'].iloc[0]:,} at {rows['drop_contacts'].iloc[0]} seconds and "
        f"{rows['people'].iloc[-1]:,} at {rows['drop_contacts'].iloc[-1]}."
    )
    return Exhibit("filtered-types", "Types under each filter", caption, drawn)


def _distances(rows: pd.DataFrame) -> Part:
    if rows["distance"].nunique() < 2:
        return None
    drawn = [
        Plot(
            f"distances-{similarity}",
            f"Alpha by the distance between periods, for {str(similarity).title()}",
            partial(plots.by_distance, rows=own, title=str(similarity).title()),
            2.8,
        )
        for similarity, own in rows.groupby("similarity", sort=False)
    ]
    caption = (
        "The median alpha, and the middle half, by how far apart the two periods are. A "
        "falling line means that persistence fades with time."
    )
    return Exhibit("distances", "Distance between periods", caption, drawn)
