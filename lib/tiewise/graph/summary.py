"""What `tiewise bridges` found, in words and as the facts of `bridges.json`."""

import numpy as np
import pandas as pd

from tiewise.graph.columns import ORDERS
from tiewise.graph.percolation import Percolation
from tiewise.results.manifest import Summary

_CLEAR_LEAD = 0.01
"""In the largest component's mean share of the people."""


def describe(percolation: Percolation, by: str) -> Summary:
    table = percolation.table
    curves = {order: table[table["order"] == order] for order in ORDERS}
    whole, empty = curves["random"].iloc[0], curves["random"].iloc[-1]
    ties, people = int(empty["removed_ties"]), int(empty["components"])
    whole_way = curves["random"]["removed_share"]
    areas = {
        order: float(np.trapezoid(curve["largest_share"], whole_way))
        for order, curve in curves.items()
    }
    halved = {order: _halved_at(curve) for order, curve in curves.items()}
    lead = min(areas["strongest_first"], areas["random"]) - areas["weakest_first"]
    by_chance = np.trapezoid(percolation.by_chance, whole_way)
    chance, noise = float(by_chance.mean()), 2 * float(by_chance.std(ddof=len(by_chance) > 1))
    weak_bridge = lead > _CLEAR_LEAD and chance - areas["weakest_first"] > max(_CLEAR_LEAD, noise)

    lines = [
        f"Removed {ties:,} ties among {people:,} people in order of {by}. "
        f"The largest component starts with {whole['largest_share']:.1%} of them.",
        *(
            f"  {order.replace('_', ' '):<16} it averages {areas[order]:.1%}"
            + (f", and has halved with {share:.0%} of the ties gone" if share else "")
            for order, share in halved.items()
        ),
        f"With weights permuted among people of like degree and activity, weakest first averages "
        f"{chance:.1%}.",
        "Removing weak ties shrinks it fastest, and faster than by chance: they are bridges."
        if weak_bridge
        else "Removing weak ties does not shrink it clearly faster than all of those: no sign of "
        "bridges.",
    ]
    if by == "strength":
        lines.append("strength is fitted to overlap, so this order is no independent test.")
    facts = {
        "by": by,
        "ties": ties,
        "people": people,
        "mean_largest_share": areas,
        "mean_largest_share_by_chance": chance,
        "noise": noise,
        "halved_at": halved,
        "weak_ties_bridge": weak_bridge,
    }
    return Summary(lines, facts)


def _halved_at(curve: pd.DataFrame) -> float | None:
    """The first step at which the largest component is at most half of what it was."""
    sizes = curve["largest_component"]
    steps = curve["removed_share"][sizes <= sizes.iloc[0] / 2]
    return float(steps.iloc[0]) if len(steps) else None
