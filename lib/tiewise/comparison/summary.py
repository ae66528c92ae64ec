"""The closing summary of `tiewise compare`."""

from typing import Any


def describe(facts: dict[str, Any]) -> list[str]:
    ties, chance, people = facts["ties"], facts["by_chance"], facts["people"]
    kept = ties["fading"] + ties["growing"] + ties["steady"]
    lines = [
        f"{ties['new']:,} ties are new and {ties['lost']:,} are lost. If no tie had changed, "
        f"about {chance['new']:,.0f} would seem new and {chance['lost']:,.0f} lost."
        + " Turnover is well beyond that."
        * bool(facts["turnover_is_high"]),
        f"Of the {kept:,} ties in both, {ties['fading']:,} are fading, {ties['growing']:,} are "
        f"growing and {ties['steady']:,} are steady.",
        f"{facts['testable_ties']:,} of them are busy enough to show a change. " + _verdict(facts),
        f"An unchanged tie has {facts['activity_ratio']:.2f} times as many events in NEW as in OLD"
        + f", and {facts['shared_activity']:.0%} of NEW's events are OLD's too"
        * (facts["shared_activity"] > 0)
        + ". The test allows for that.",
        f"{people['both']:,} people are in both; {people['new'] - people['both']:,} came and "
        f"{people['old'] - people['both']:,} left.",
    ]
    if not facts["has_strengths"]:
        lines.append(
            "Strengths are null, since one model did not score both. To have them, make NEW "
            "with `tiewise run --model` and OLD's strength-model.json."
        )
    return lines


def _verdict(facts: dict[str, Any]) -> str:
    if facts["rates_changed"] is None:
        return "That is too few to tell change from chance."
    most = f"Chance would mark up to about {facts['by_chance']['fading_or_growing']:,.0f}"
    return (
        f"{most}, so {'some changes are real' if facts['rates_changed'] else 'all may be chance'}."
    )
