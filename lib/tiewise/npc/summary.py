"""What a run found: counts for programs, and sentences for people."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tiewise.kernels.arrays import Array, Ints
from tiewise.npc.columns import CONSISTENCIES, SIMILARITIES, TYPES
from tiewise.npc.egos import Alphas, count_categories
from tiewise.npc.periods import Periods
from tiewise.npc.settings import PersistenceSettings

_LISTED = 5


class Census(NamedTuple):
    people: Ints
    edges: Ints
    """Both by period."""
    active_in_two_periods: int
    rows: int


class Totals(NamedTuple):
    """One bucket's counts, by (subject, name). Whole numbers add up alike in any order."""

    counts: Counter[tuple[str, str]]


def totals_of(alphas: Alphas, egos: dict[str, Array], draws: int) -> Totals:
    counts = Counter({("people", "measured"): len(egos["measures"])})
    for name, people in count_categories(egos["consistent"], CONSISTENCIES).items():
        counts["consistent", name] = people
    for similarity, uninformative in zip(SIMILARITIES, alphas.uninformative.T, strict=True):
        counts[similarity, "balance"] = int(np.rint(alphas.of(similarity) * draws).sum())
        counts[similarity, "uninformative"] = int(uninformative.sum())
        for name, people in count_categories(egos[f"type_{similarity}"], TYPES).items():
            counts[similarity, name] = people
    return Totals(counts)


def gather_facts(
    settings: PersistenceSettings,
    periods: Periods,
    census: Census,
    active_people: int,
    totals: Iterable[Totals],
    groups: pd.DataFrame | None,
) -> dict[str, Any]:
    """The `facts` of `persistence.json`."""
    counts: Counter[tuple[str, str]] = Counter()
    for part in totals:
        counts.update(part.counts)
    draws = census.rows * settings.randomisations
    return {
        "periods": len(periods.starts),
        "empty_periods": int(np.count_nonzero(census.edges == 0)),
        "dropped_periods": list(periods.dropped),
        "weight": settings.weight,
        "drop_contacts": None if settings.drop_contacts is None else str(settings.drop_contacts),
        "randomisations": settings.randomisations,
        "edges": int(census.edges.sum()),
        "rows": census.rows,
        "active_at_least_once": active_people,
        "active_in_two_periods": census.active_in_two_periods,
        "share_lost": 1 - census.active_in_two_periods / active_people,
        "people": counts["people", "measured"],
        "mean_alpha": {s: counts[s, "balance"] / draws if draws else None for s in SIMILARITIES},
        "uninformative_rows": {s: counts[s, "uninformative"] for s in SIMILARITIES},
        "types": {s: {name: counts[s, name] for name in TYPES} for s in SIMILARITIES},
        "consistent": {name: counts["consistent", name] for name in CONSISTENCIES},
        "groups": None
        if groups is None
        else {
            "tests": len(groups),
            "significant": int(groups["significant"].sum()),
            "paper_rule": int(groups["paper_rule"].sum()),
        },
    }


def describe_facts(facts: dict[str, Any], groups: pd.DataFrame | None) -> list[str]:
    empty = f" ({facts['empty_periods']:,} empty)" if facts["empty_periods"] else ""
    dropped = facts["drop_contacts"]
    contacts = f", without contacts of up to {dropped}" if dropped else ""
    lines = [
        f"{facts['periods']:,} periods{empty} hold {facts['edges']:,} edges, "
        f"weighted by {facts['weight']}{contacts}."
    ]
    if facts["dropped_periods"]:
        labels = ", ".join(facts["dropped_periods"])
        lines.append(f"Left out, as the data covers under nine tenths of each: {labels}.")
    lines.append(
        f"{facts['active_in_two_periods']:,} of {facts['active_at_least_once']:,} active people "
        f"are in at least two periods ({facts['share_lost']:.2%} lost): {facts['rows']:,} rows."
    )
    if not facts["rows"]:
        return [*lines, "No one is active in both periods of a pair, so nothing was measured."]
    for similarity in SIMILARITIES:
        line = f"{similarity.title()}: mean alpha {facts['mean_alpha'][similarity]:+.2f}; "
        line += f"{_counted(facts['types'][similarity])}."
        if rows := facts["uninformative_rows"][similarity]:
            line += f" Uninformative rows, which the types leave out: {rows:,}."
        lines.append(line)
    lines.append(
        "Consistent (no switcher): {both:,} in both similarities, {jaccard:,} in Jaccard only, "
        "{cosine:,} in cosine only, {neither:,} in neither.".format_map(facts["consistent"])
    )
    return lines if groups is None else lines + _describe_groups(groups)


def _describe_groups(groups: pd.DataFrame) -> list[str]:
    if groups.empty:
        return ["No group has more than ten measured people, so none was tested."]
    found = groups[groups["significant"]].sort_values("permutation_p", kind="stable")
    return [
        f"Significant group differences: {len(found):,} of {len(groups):,} tests.",
        *(
            f"  {row.attribute!r} = {row.group!r}: {row.direction} {row.measure} "
            f"(p = {row.permutation_p:.2g})"
            for row in found.head(_LISTED).itertuples()
        ),
    ]


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
