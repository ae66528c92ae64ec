"""The closing summary of `tiewise ties`."""

from typing import Any

from tiewise.results.manifest import Summary
from tiewise.settings import Span
from tiewise.tie_table.burst_gap import PAPER_GAP
from tiewise.tie_table.settings import TieSettings
lazy from tiewise.tie_table.pipeline import TieTable


def summarise(table: TieTable, settings: TieSettings, *closing_lines: str) -> Summary:
    events = table.events
    lines = [*events.summary, *_describe(table.facts, settings), *closing_lines]
    return Summary(lines, table.facts | {"reading": events.facts}, events.accounting)


def _describe(facts: dict[str, Any], settings: TieSettings) -> list[str]:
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
    lines.append(describe_hubs(facts))
    burst_gap = Span(facts["provenance"]["burst_gap"])
    if settings.burst_gap is None and burst_gap != PAPER_GAP:
        lines.append(
            f"The burst gap is {burst_gap}, to fit so short an observation of snapshots. "
            f"--burst-gap sets another, such as the usual {PAPER_GAP}."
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
        if days := round(facts["days_after_windows"], 1):
            lines.append(
                f"The last {days:g} day{'s' * (days != 1)} of the observation "
                f"{'falls' if days == 1 else 'fall'} after the last window."
            )
    return lines


def describe_hubs(facts: dict[str, Any]) -> str:
    """Give the largest degree, and advice if anyone is a hub."""
    hubs = facts["hubs"]
    # A folder without `hub_degree` holds an estimate, and calls its ten largest people hubs.
    if "hub_degree" not in facts:
        return f"The largest degree is about {facts['largest_degree']:,}."
    largest = f"The largest degree is {facts['largest_degree']:,}."
    if not hubs:
        return largest
    who = "The one hub" if hubs == 1 else f"The {hubs} largest hubs"
    return (
        f"{largest} {who}, with {facts['hub_degree']:,} ties or more, "
        f"{'supplies' if hubs == 1 else 'supply'} {facts['hub_share']:.0%} of common neighbours. "
        "To remove service numbers, see --exclude and --max-degree."
    )
