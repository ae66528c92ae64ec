"""The closing summary of `tiewise ties`."""

from typing import Any

from tiewise.tie_table.settings import TieSettings


def describe(facts: dict[str, Any], settings: TieSettings) -> list[str]:
    focal = facts["focal_ties"]
    if facts["has_subscribers"]:
        scope = f"{facts['people']:,} subscribers, out of {facts['all_ties']:,} ties in all"
    else:
        scope = f"{facts['people']:,} people"
    lines = [
        f"{focal:,} ties between {scope}; "
        f"{facts['embedded_ties'] / focal:.0%} have a common neighbour."
    ]
    if facts["removed_ties"]:
        lines.append(f"{facts['removed_ties']:,} ties of service numbers were removed first.")
    if facts["embedded_ties"]:
        lines.append(
            f"The {facts['hubs']} largest hubs, with up to about {facts['largest_degree']:,} ties, "
            f"supply {facts['hub_share']:.0%} of common neighbours. "
            "If they are service numbers, see --exclude and --max-degree."
        )
    if facts["shorter_than_a_window"]:
        lines.append(
            f"The observation is shorter than --window {settings.window}, so it is one window "
            "and dynamic overlap equals overlap."
        )
    else:
        windows, outages = facts["windows"], len(facts["outage_windows"])
        lines.append(
            f"Dynamic overlap is the mean over {windows - outages:,} "
            f"window{'s' * (windows - outages != 1)} of {settings.window}, {settings.step} apart"
            + (f"; {outages:,} more had no event and are left out." if outages else ".")
        )
    return lines
