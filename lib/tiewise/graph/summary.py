"""What `tiewise bridges` found, in words and as the facts of `bridges.json`."""

import numpy as np
import pandas as pd

from tiewise.graph.columns import ORDERS
from tiewise.results.manifest import Summary

_CLEAR_LEAD = 0.01
"""In the largest component's mean share of the people."""


def describe(percolation: pd.DataFrame, by: str) -> Summary:
    curves = {order: percolation[percolation["order"] == order] for order in ORDERS}
    whole, empty = curves["random"].iloc[0], curves["random"].iloc[-1]
    ties, people = int(empty["removed_ties"]), int(empty["components"])
    areas = {
        order: float(np.trapezoid(curve["largest_share"], curve["removed_share"]))
        for order, curve in curves.items()
    }
    halved = {order: _halved_at(curve) for order, curve in curves.items()}
    lead = min(areas["strongest_first"], areas["random"]) - areas["weakest_first"]
    weak_bridge = lead > _CLEAR_LEAD

    lines = [
        f"Removed {ties:,} ties among {people:,} people in order of {by}. "
        f"The largest component starts with {whole['largest_share']:.1%} of them.",
        *(
            f"  {order.replace('_', ' '):<16} it averages {areas[order]:.1%}"
            + (f", and has halved with {share:.0%} of the ties gone" if share else "")
            for order, share in halved.items()
        ),
        "Removing weak ties shrinks it fastest, as it would if they were the bridges."
        if weak_bridge
        else "Removing weak ties does not shrink it clearly fastest: no sign of bridges.",
    ]
    if by == "strength":
        lines.append("strength is fitted to overlap, so this order is no independent test.")
    facts = {
        "by": by,
        "ties": ties,
        "people": people,
        "mean_largest_share": areas,
        "halved_at": halved,
        "weak_ties_bridge": weak_bridge,
    }
    return Summary(lines, facts)


def _halved_at(curve: pd.DataFrame) -> float | None:
    """The first step at which the largest component is at most half of what it was."""
    sizes = curve["largest_component"]
    steps = curve["removed_share"][sizes <= sizes.iloc[0] / 2]
    return float(steps.iloc[0]) if len(steps) else None
