"""What a run found: counts for programs, and sentences for people."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from tiewise.npc.columns import CONSISTENCIES, SIMILARITIES, TYPES
from tiewise.npc.counts import UNIT
from tiewise.npc.measurement import Measurement
from tiewise.npc.nulls.choice import DENSE_ABOVE
from tiewise.npc.periods import Periods
from tiewise.npc.settings import LEAST_RETENTION, PersistenceSettings

_SIGNIFICANCE = 0.01
_LEAST_ROOM = 10
_LISTED = 5


def gather_facts(
    settings: PersistenceSettings,
    periods: Periods,
    found: Measurement,
    has_subscribers: bool,
    within: dict[str, Any] | None,
    groups: pd.DataFrame | None,
) -> dict[str, Any]:
    """The `facts` of `persistence.json`."""
    census, counts = found.census, found.totals
    return {
        "periods": len(periods.labels),
        "empty_periods": int(np.count_nonzero(census.arcs == 0)),
        "dropped_periods": list(periods.dropped),
        "weight": settings.weight,
        "drop_contacts": None if settings.drop_contacts is None else str(settings.drop_contacts),
        "has_subscribers": has_subscribers,
        "null_model": found.null_model,
        "likeliest_partner": found.likeliest_partner,
        "within": within,
        "randomisations": settings.randomisations,
        "edges": census.edges,
        "rows": census.rows,
        "active_at_least_once": census.active,
        "active_in_two_periods": census.active_in_two_periods,
        "share_lost": 1 - census.active_in_two_periods / census.active,
        "people": counts["people", "measured"],
        "retention": overall_retention(counts),
        "mean_alpha": {
            s: counts[s, "alpha"] * UNIT / census.rows if census.rows else None
            for s in SIMILARITIES
        },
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


def overall_retention(counts: Counter[tuple[str, str]]) -> dict[str, Any]:
    """Everyone's retention together, and whether it is beyond chance."""
    common, most = counts["common", "observed"], counts["common", "most"]
    expected = counts["common", "by_chance"] * UNIT
    value = p = verdict = None
    if most - expected >= 0.5:
        value = (common - expected) / (most - expected)
        # Both of its people count a repeated tie, so the total varies twice as much as their sum.
        variance = 2 * counts["common", "variance"] * UNIT
        p = float(common <= expected)
        if variance and common:
            # A Poisson tail in steps of this size has the right skew where repeats are rare.
            step = variance / expected
            p = float(special.gammainc(common / step, expected / step))
        if most - expected >= _LEAST_ROOM:
            verdict = p < _SIGNIFICANCE and value >= LEAST_RETENTION
    return {
        "value": value,
        "kept": common / most if most else None,
        "by_chance": expected / most if most else None,
        "p": p,
        "beyond_chance": verdict,
    }


def describe_facts(facts: dict[str, Any], groups: pd.DataFrame | None) -> list[str]:
    empty = f" ({facts['empty_periods']:,} empty)" if facts["empty_periods"] else ""
    dropped = facts["drop_contacts"]
    contacts = f", without contacts of up to {dropped}" if dropped else ""
    people = "subscribers" if facts["has_subscribers"] else "people"
    lines = [_describe_retention(facts["retention"])] if facts["rows"] else []
    lines.append(
        f"{facts['periods']:,} periods{empty} hold {facts['edges']:,} edges, "
        f"weighted by {facts['weight']}{contacts}."
    )
    if facts["dropped_periods"]:
        labels = ", ".join(facts["dropped_periods"])
        lines.append(f"Left out, as the data covers under nine tenths of each: {labels}.")
    lines.append(
        f"{facts['active_in_two_periods']:,} of {facts['active_at_least_once']:,} active {people} "
        f"are in at least two periods ({facts['share_lost']:.2%} lost): {facts['rows']:,} rows."
    )
    if not facts["rows"]:
        return [*lines, "No one is active in both periods of a pair, so nothing was measured."]
    lines += _describe_null(facts)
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


def _describe_retention(retention: dict[str, Any]) -> str:
    if retention["value"] is None:
        return "Retention is undefined: the degrees leave no one a choice of partners."
    verdict = {
        True: "That is beyond chance.",
        False: "That is no more persistent than chance."
        if retention["p"] >= _SIGNIFICANCE
        else f"Under {LEAST_RETENTION}, that is too little to call persistent.",
        None: "There are too few ties to tell that from chance.",
    }[retention["beyond_chance"]]
    return (
        f"Retention is {retention['value']:z.2f}: people keep {retention['kept']:.1%} of the "
        f"partners that they could, and chance would give {retention['by_chance']:.1%}. {verdict}"
    )


def _describe_null(facts: dict[str, Any]) -> Iterator[str]:
    within, line = facts["within"], f"Null model: {facts['null_model']}"
    if within:
        line += f", within the {within['blocks']:,} blocks of {within['attribute']!r}"
    if facts["has_subscribers"]:
        line += ", keeping each person's numbers of subscriber and outside partners"
    yield f"{line}."
    if within and within["automatic"]:
        yield (
            f"--within auto took {within['attribute']!r}: {within['inside']:.0%} of edges lie "
            f"inside its blocks, against {within['by_chance']:.0%} by chance. --within none turns "
            "this off."
        )
    if facts["null_model"] == "degrees" and (facts["likeliest_partner"] or 0) > DENSE_ABOVE:
        yield (
            "These periods are dense, or a hub reaches most people, so the Jaccard alphas of "
            "degrees are rough. --max-degree removes hubs."
        )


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
